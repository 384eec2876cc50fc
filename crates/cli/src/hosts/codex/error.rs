//! The errors that come up when Codex is the host.

use judgectl_messages::errors;

errors! {
    pub enum CodexError {
        PathIsNotUtf8 =>
            "Codex needs judgectl's path to be UTF-8" "judgectl のパスが UTF-8 でないため、Codex から呼び出せません",
            hint "Move judgectl to another folder." "judgectl を別のフォルダに移動してください。";
        HooksNotListed { ending: String, message: String } =>
            "`codex app-server` did not list its hooks ({ending}): {message}"
            "`codex app-server` からフックの一覧を取得できません（{ending}）: {message}",
            hint "Check that `codex` starts and that its config is valid."
                "`codex` が起動することと、その設定が正しいことを確認してください。";
        UnreadableHookList =>
            "cannot read Codex's list of hooks" "Codex のフック一覧を解釈できません",
            hint "Upgrade judgectl and Codex." "judgectl と Codex を更新してください。";
        HooksRejected =>
            "Codex does not load judgectl's hooks" "Codex が judgectl のフックを受け付けません",
            hint "Look for features.hooks = false, or ask your administrator about allow_managed_hooks_only."
                "features.hooks = false になっていないか確認するか、allow_managed_hooks_only について管理者に問い合わせてください。";
        InstalledHooksMissing =>
            "Codex does not load judgectl's hooks" "Codex が judgectl のフックを受け付けません",
            hint "Look for features.hooks = false, or ask your administrator about allow_managed_hooks_only. If some were deleted, run `judgectl install --agent codex`."
                "features.hooks = false になっていないか確認するか、allow_managed_hooks_only について管理者に問い合わせてください。フックを削除した場合は、`judgectl install --agent codex` を実行してください。";
        HooksUntrusted { events: String } =>
            "these hooks are untrusted or turned off, so Codex skips them in silence: {events}"
            "次のフックは信頼されていないか無効なため、Codex は警告なしにスキップします: {events}",
            hint "Start codex and trust them when it asks, or under /hooks."
                "codex を起動し、確認画面または /hooks で信頼してください。";
        HooksSkipped { events: String } =>
            "Codex would skip judgectl's hooks for {events}"
            "judgectl の {events} のフックが Codex で実行されません",
            hint "Trust them and turn them on under /hooks, or run `judgectl doctor`."
                "/hooks で信頼して有効にするか、`judgectl doctor` を実行してください。";
        UnreadableHooksFile { path: String } =>
            "cannot read {path}, which is left as it is" "{path} を読み込めないため、変更していません",
            hint "Fix the file, and run the command again."
                "ファイルを修正してから、もう一度実行してください。";
        MalformedHooksFile =>
            r#"it is not of the form {{"hooks": {{"Stop": […]}}}}"#
            r#"{{"hooks": {{"Stop": […]}}}} の形式になっていません"#,
            hint "Fix the file, and run the command again."
                "ファイルを修正してから、もう一度実行してください。";
        SkillExists { name: &'static str, folder: String } =>
            "you have a skill named {name} already" "{name} という名前のスキルがすでにあります",
            hint "Rename {folder}, and install again."
                "{folder} の名前を変更してから、もう一度インストールしてください。";
        CannotRemove { path: String } =>
            "cannot remove {path}" "{path} を削除できません",
            hint "Check its permissions, or remove it yourself."
                "権限を確認するか、手動で削除してください。";
        UnreadableNotes { path: String } =>
            "cannot read {path}" "{path} を読み込めません",
            hint "Delete it, and type $judge-resume."
                "このファイルを削除してから、$judge-resume と入力してください。";
        UnreadableRollout { path: String } =>
            "cannot read Codex's log {path}" "Codex のログ {path} を読み込めません",
            hint "Check the file's permissions, and type $judge-resume."
                "ファイルの権限を確認してから、$judge-resume と入力してください。";
        OnlyInClaudeCode { command: String } =>
            "{command} works only in Claude Code" "{command} は Claude Code でのみ使えます",
            hint "In Codex, set a goal with $judge <goal>."
                "Codex では $judge <ゴール> でゴールを設定してください。";
        NoTerminal =>
            "this session runs in Codex's shared daemon, and no terminal of it was found"
            "このセッションは Codex の共有デーモンで動いており、対応する端末が見つかりません",
            hint "Start codex with --no-daemon." "--no-daemon を付けて codex を起動してください。";
        NoRollout =>
            "the judges' evidence comes from the session's log, and this one keeps none"
            "判定にはセッションのログを使いますが、このセッションはログを残しません",
            hint "Start codex without --ephemeral." "--ephemeral を付けずに codex を起動してください。";
    }
}
