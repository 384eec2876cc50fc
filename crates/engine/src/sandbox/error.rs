//! The reasons why the sandbox cannot be used.

use judgectl_messages::errors;

errors! {
    pub enum SandboxError {
        NotLinux =>
            "judgectl has a sandbox only on Linux"
            "judgectl のサンドボックスは Linux でしか使えません",
            hint "Set a gate to have your tests run without one."
            "サンドボックスなしでテストを実行するには、ゲートを設定してください。";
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
        BubblewrapFailed { output: String } =>
            "{output}"
            "{output}",
            hint "Run `judgectl doctor` to test the sandbox."
            "`judgectl doctor` でサンドボックスを点検してください。";
        SelfTestDidNotRun { ending: String, output: String } =>
            "the self-test did not run ({ending}): {output}"
            "セルフテストを実行できませんでした（{ending}）: {output}",
            hint "Check that bash works."
            "bash が動作するか確認してください。";
        UnsuitableBash =>
            "the sandbox cannot be tested with this bash"
            "この bash ではサンドボックスを検証できません",
            hint "Install a bash that supports /dev/tcp."
            "/dev/tcp に対応した bash をインストールしてください。";
        BubblewrapTooOld { cause: String } =>
            "the sandbox does not start ({cause})"
            "サンドボックスが起動しません（{cause}）",
            hint "Install bubblewrap 0.11 or later."
            "bubblewrap 0.11 以降をインストールしてください。";
        DoesNotStart { cause: String } =>
            "the sandbox does not start ({cause})"
            "サンドボックスが起動しません（{cause}）",
            hint "Allow user namespaces and overlay mounts, which containers and Ubuntu's kernel.apparmor_restrict_unprivileged_userns can forbid."
            "ユーザー名前空間とオーバーレイマウントを許可してください。コンテナや Ubuntu の kernel.apparmor_restrict_unprivileged_userns で禁止されていることがあります。";
        Escaped { bubblewrap: String, in_english: String, in_japanese: String } =>
            "{bubblewrap} let a command {in_english}"
            "{bubblewrap} が、コマンドによる{in_japanese}を防げませんでした",
            hint "Reinstall bubblewrap."
            "bubblewrap を再インストールしてください。";
    }
}
