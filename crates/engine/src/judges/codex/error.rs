//! The reasons why Codex cannot be used as a judge, or cannot be given tools.

use judgectl_messages::errors;

errors! {
    pub enum CodexError {
        LoggedOut =>
            "codex is not logged in"
            "codex がログインしていません",
            hint "Run `codex login`."
            "`codex login` を実行してください。";
        LoginStatusFailed { ending: String } =>
            "`codex login status` failed ({ending})"
            "`codex login status` が失敗しました（{ending}）",
            hint "Run it to see why."
            "直接実行して原因を確認してください。";
        LoginInKeyring { instructions: String } =>
            "codex keeps its login in the keyring, so {instructions} cannot be kept from the judge"
            "codex がログイン情報をキーリングに保存しているため、{instructions} を判定役から隠せません",
            hint "Set CODEX_API_KEY, or set cli_auth_credentials_store = \"file\" and run `codex login`."
            "CODEX_API_KEY を設定するか、cli_auth_credentials_store = \"file\" を指定して `codex login` を実行してください。";
        CannotRead { ending: String, output: String } =>
            "codex's sandbox could not read a file ({ending}): {output}"
            "codex のサンドボックスがファイルを読めませんでした（{ending}）: {output}",
            hint "Check that `codex sandbox` works on this machine."
            "このマシンで `codex sandbox` が動作するか確認してください。";
        IgnoresProfile { escapes: String } =>
            "codex's sandbox ignores judgectl's profile{escapes}"
            "codex のサンドボックスが judgectl のプロファイルを無視しています（セルフテストの出力:{escapes}）",
            hint "Check whether your organisation's requirements for Codex replace that profile."
            "組織が管理する Codex の設定でプロファイルが置き換えられていないか確認してください。";
    }
}
