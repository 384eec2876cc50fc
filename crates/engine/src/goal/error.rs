//! The errors of setting or amending a goal.

use judgectl_messages::errors;

errors! {
    pub enum GoalSetupError {
        EarlierGateIsMasked { gate: String } =>
            "the gate `{gate}` of the unfinished run still applies, but its secret was not kept"
            "未完了の実行のゲート `{gate}` は引き続き有効ですが、その中の秘密情報は保存されていません",
            hint "Give the gate again with --gate."
                "--gate でゲートをもう一度指定してください。";
        EmptyGate { gate: String } =>
            "the gate `{gate}` runs no command, so it could never fail"
            "ゲート `{gate}` はコマンドを何も実行しないため、失敗することがありません",
            hint "Give the gate a command, or remove it."
                "ゲートにコマンドを書くか、ゲートを削除してください。";
        UnmatchedPattern { pattern: String } =>
            "no file matches the protected pattern `{pattern}`"
            "保護パターン `{pattern}` に一致するファイルがありません",
            hint "Write it as in .gitignore, relative to the workspace, and give each pattern by itself."
                ".gitignore と同じ書式で、作業フォルダからの相対パスとして、パターンを1つずつ指定してください。";
        BadBase =>
            "cannot use --base" "--base を使えません",
            hint "Name a commit or a branch of this repository."
                "このリポジトリのコミットかブランチを指定してください。";
        CannotFreeze { name: String } =>
            "cannot freeze @{name} with the goal" "@{name} をゴールと一緒に固定できません",
            hint "Name a text file that is small enough to be sent to the judges."
                "判定役に送れる大きさのテキストファイルを指定してください。";
        EmptyAmendment =>
            "the amendment is empty" "変更の内容が空です",
            hint "Say what to add to the goal, or give --criterion, --gate, --protect or a limit."
                "ゴールに追加する内容を書くか、--criterion、--gate、--protect、上限のいずれかを指定してください。";
        AmendmentMovesBase =>
            "an amendment cannot change the base of the goal's diff" "ゴールを変更しても、差分の起点は変えられません",
            hint "To start the diff elsewhere, set the goal again with /judge."
                "起点を変えるには、/judge でゴールを設定し直してください。";
    }
}
