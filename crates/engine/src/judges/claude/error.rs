//! The reasons why Claude Code cannot be used as a judge, or cannot be given tools.

use judgectl_messages::errors;

errors! {
    pub enum ClaudeError {
        LoggedOut { settings_file: String } =>
            "claude is not logged in when it runs as a judge"
            "判定役として起動した claude がログインしていません",
            hint "Run `claude auth login`, or set an ANTHROPIC_API_KEY that you have not declined, or put CLAUDE_CODE_OAUTH_TOKEN under \"env\" in {settings_file}."
            "`claude auth login` を実行するか、使用を拒否していない ANTHROPIC_API_KEY を設定するか、{settings_file} の \"env\" に CLAUDE_CODE_OAUTH_TOKEN を追加してください。";
        AuthStatusFailed { ending: String } =>
            "`claude auth status` failed ({ending})"
            "`claude auth status` が失敗しました（{ending}）",
            hint "Run it to see why."
            "直接実行して原因を確認してください。";
        VariableWithheld { name: String, settings_file: String } =>
            "Claude Code keeps {name} from the programs that it starts, so a judge cannot use this session's account"
            "Claude Code は起動するプログラムに {name} を渡さないため、判定役はこのセッションのアカウントを使えません",
            hint "Put it under \"env\" in {settings_file} as well."
            "{settings_file} の \"env\" にも追加してください。";
        AccountFromSource { name: String, source: String, settings_file: String } =>
            "Claude Code takes {name} from {source}, and a judge does not, so your work would go to another account or provider"
            "Claude Code は {name} を {source} から読み込みますが、判定役は読み込まないため、作業内容が別のアカウントやプロバイダーに送られてしまいます",
            hint "If that setting is yours, make it in {settings_file} as well, and otherwise remove it."
            "自分で指定した設定であれば {settings_file} にも追加し、そうでなければ削除してください。";
        AccountFromHost { names: String, settings_file: String } =>
            "Claude Code takes {names} from --settings, a project or the app that runs it, and a judge does not, so your work would go to another account or provider"
            "Claude Code は {names} を --settings、プロジェクト、起動元のアプリのいずれかから読み込みますが、判定役は読み込まないため、作業内容が別のアカウントやプロバイダーに送られてしまいます",
            hint "If that setting is yours, make it in {settings_file} as well, and otherwise remove it."
            "自分で指定した設定であれば {settings_file} にも追加し、そうでなければ削除してください。";
        NoAnswer { ending: String } =>
            "claude did not answer ({ending})"
            "claude が応答しませんでした（{ending}）",
            hint "Check that `claude -p` works in your shell."
            "シェルで `claude -p` が動作するか確認してください。";
        CannotRead { cause: String } =>
            "claude could not read a file: {cause}"
            "claude がファイルを読めませんでした: {cause}",
            hint "Check its settings for permission rules that deny Read."
            "Read を拒否する権限ルールが設定にないか確認してください。";
        IgnoresDenyRules =>
            "claude ignores judgectl's rules that deny secret files, as it does under allowManagedPermissionRulesOnly"
            "機密ファイルの読み取りを拒否する judgectl のルールを claude が無視しています。allowManagedPermissionRulesOnly が有効な場合などに起こります",
            hint "Ask whoever manages its settings to allow those rules."
            "このルールを使えるよう、設定の管理者に依頼してください。";
        ReadsOutsideWorkspace =>
            "the claude judge could read a file outside the workspace, which it must not"
            "claude が作業フォルダの外のファイルを読めてしまいます",
            hint "Check additionalDirectories in its settings."
            "設定の additionalDirectories を確認してください。";
    }
}
