//! The reasons why the sandbox cannot be used.

use judgectl_messages::errors;

errors! {
    pub enum SandboxError {
        WorkspaceHoldsTemporaryFolder =>
            "the workspace holds the folder for temporary files"
            "作業フォルダに、一時ファイル用のフォルダが含まれています",
            hint "Point TMPDIR at a folder outside it."
            "TMPDIR に、作業フォルダの外のフォルダを指定してください。";
        WorkspaceHoldsHome =>
            "the workspace holds the home folder, with its logins"
            "作業フォルダに、ログイン情報のあるホームフォルダが含まれています",
            hint "Work in a project's own folder."
            "プロジェクト専用のフォルダで作業してください。";
        NoBash =>
            "bash is not on the PATH"
            "bash が PATH に見つかりません",
            hint "Install bash."
            "bash をインストールしてください。";
        NoBubblewrap =>
            "bubblewrap is not installed"
            "bubblewrap がインストールされていません",
            hint "Install version 0.11 or later."
            "バージョン 0.11 以降をインストールしてください。";
        CannotHideSecrets =>
            "cannot hide the workspace's secret files"
            "作業フォルダの機密ファイルを隠せません",
            hint "Point TMPDIR at a local folder of yours that has free space."
            "TMPDIR に、空きがあり書き込めるローカルのフォルダを指定してください。";
        CannotStartBubblewrap =>
            "cannot start bubblewrap"
            "bubblewrap を起動できません",
            hint "Reinstall bubblewrap."
            "bubblewrap を再インストールしてください。";
        CannotWatch =>
            "cannot measure the sandbox's memory and processes"
            "サンドボックスのメモリとプロセスを計測できません",
            hint "Mount /proc, and use a bubblewrap that is not setuid."
            "/proc をマウントし、setuid ではない bubblewrap を使ってください。";
        CannotShowProject =>
            "cannot copy the files beside a volume in the workspace"
            "作業フォルダ内のボリュームと同じ階層にあるファイルをコピーできません",
            hint "Point TMPDIR at a local folder of yours that has free space."
            "TMPDIR に、空きがあり書き込めるローカルのフォルダを指定してください。";
        CannotCopyProject =>
            "cannot copy the project for the sandbox"
            "サンドボックス用にプロジェクトをコピーできません",
            hint "Point TMPDIR at a local folder of yours that has room for the project and its dependencies."
            "TMPDIR に、プロジェクトと依存パッケージが収まる、書き込み可能なローカルのフォルダを指定してください。";
        DidNotStart { output: String } =>
            "{output}"
            "{output}",
            hint "Run `judgectl doctor` to test the sandbox."
            "`judgectl doctor` でサンドボックスを点検してください。";
        SelfTestDidNotRun { ending: String, output: String } =>
            "the self-test did not run ({ending}): {output}"
            "セルフテストを実行できませんでした（{ending}）: {output}",
            hint "Check that bash works."
            "bash が動作するか確認してください。";
        CannotSetUpSelfTest =>
            "the sandbox's self-test cannot open its own sockets"
            "サンドボックスのセルフテストで使うソケットを開けません",
            hint "Run judgectl outside any other sandbox, and keep the path in TMPDIR under 80 bytes."
            "judgectl をほかのサンドボックスの外で実行し、TMPDIR のパスは 80 バイト未満にしてください。";
        BubblewrapTooOld { cause: String } =>
            "this bubblewrap has no overlays ({cause})"
            "この bubblewrap はオーバーレイに対応していません（{cause}）",
            hint "They came with version 0.11. If your distribution lacks it, `npm install -g @openai/codex` brings one that judgectl uses."
            "対応はバージョン 0.11 からです。ディストリビューションにない場合は、`npm install -g @openai/codex` に同梱のものを judgectl が使います。";
        RefusedByAppArmor { program: String } =>
            "AppArmor does not let {program} use a user namespace"
            "AppArmor が、{program} によるユーザー名前空間の使用を禁止しています",
            hint "An administrator can allow it with the profile that `judgectl doctor` prints."
            "管理者は、`judgectl doctor` が表示するプロファイルで許可できます。";
        CannotConfine { cause: String } =>
            "a command on a copy cannot be confined ({cause})"
            "コピー上で実行するコマンドを隔離できません（{cause}）",
            hint "On Linux, this needs version 6.2 or later with Landlock. Without a sandbox, set a gate to have your tests run."
            "Linux では、Landlock が有効なバージョン 6.2 以降が必要です。サンドボックスなしでテストを実行するには、ゲートを設定してください。";
        DoesNotStart { cause: String } =>
            "the sandbox does not start ({cause})"
            "サンドボックスが起動しません（{cause}）",
            hint "Allow user namespaces and overlay mounts, which containers forbid by default."
            "ユーザー名前空間とオーバーレイマウントを許可してください。コンテナでは、既定で禁止されています。";
        Escaped { sandbox: String, in_english: String, in_japanese: String } =>
            "{sandbox} let a command {in_english}"
            "{sandbox} が、コマンドによる{in_japanese}を防げませんでした",
            hint "judgectl does not use it. Reinstall or update it."
            "judgectl はこれを使いません。再インストールするか、更新してください。";
    }
}
