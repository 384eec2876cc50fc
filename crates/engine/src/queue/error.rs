//! The errors of preparing a queued goal's worktree and of committing its work.

use judgectl_messages::errors;

errors! {
    pub enum QueueError {
        NoCommit =>
            "a queue begins at HEAD, and HEAD names no commit"
            "キューは HEAD から始まりますが、コミットがまだありません",
            hint "Commit something first."
            "先に何かをコミットしてください。";
        NoDependencies { setup: String } =>
            "the goal's worktree has none of the project's dependencies, so its checks could not run"
            "ゴールの worktree にプロジェクトの依存パッケージがないため、検査を実行できません",
            hint "Add `worktree_setup = '{setup}'` to judgectl.toml, and run the queue again. If nothing is needed, set it to 'true'."
            "judgectl.toml に `worktree_setup = '{setup}'` を追加して、キューをもう一度実行してください。何も必要なければ 'true' を指定してください。";
        HookAddedFiles { paths: String } =>
            "a commit hook added files that must stay off the branch: {paths}"
            "コミットフックが、ブランチに入れてはいけないファイルを追加しました: {paths}",
            hint "Have git ignore them."
            "それらを git の無視対象にしてください。";
        NoAuthor =>
            "a queue commits its work, and git does not know the author"
            "キューは作業をコミットしますが、git に作成者が設定されていません",
            hint "Set git's user.name and user.email."
            "git の user.name と user.email を設定してください。";
        CannotCreateFolder { folder: String } =>
            "cannot create {folder}"
            "{folder} を作成できません",
            hint "Free some disk space, or point XDG_DATA_HOME at a folder of yours."
            "ディスクの空きを増やすか、XDG_DATA_HOME に書き込めるフォルダを指定してください。";
        GoalInUse { name: String } =>
            "another judgectl is working on {name}"
            "別の judgectl が {name} を処理しています",
            hint "Wait for it to finish."
            "終了するまで待ってください。";
        CannotStartGit =>
            "cannot start git"
            "git を起動できません",
            hint "Install git, and put it on the PATH."
            "git をインストールし、PATH に追加してください。";
        GitFailed { ending: String, output: String } =>
            "git failed ({ending}): {output}"
            "git が失敗しました（{ending}）: {output}",
            hint "Fix what git reports, and run the queue again."
            "git が報告している問題を解消してから、キューを再実行してください。";
        SetupFailed { ending: String, output: String } =>
            "worktree_setup failed ({ending}): {output}"
            "worktree_setup が失敗しました（{ending}）: {output}",
            hint "Fix `worktree_setup` in the config, and run the queue again."
            "設定の `worktree_setup` を修正してから、キューを再実行してください。";
        BranchHasCommits { branch: String } =>
            "the branch {branch} has commits of its own"
            "ブランチ {branch} に未マージのコミットがあります",
            hint "Merge or delete it, or rename the goal's file."
            "ブランチをマージまたは削除するか、ゴールのファイル名を変えてください。";
        BranchCheckedOut { branch: String, folder: String } =>
            "{branch} is checked out in {folder}"
            "{branch} は {folder} でチェックアウトされています",
            hint "Remove that worktree with `git worktree remove`."
            "`git worktree remove` でそのワークツリーを削除してください。";
        FolderNotCommitted { folder: String } =>
            "{folder} is not in the commit"
            "{folder} がコミットに含まれていません",
            hint "Commit it first."
            "先にこのフォルダをコミットしてください。";
        AgentLeftBranch { branch: String, folder: String } =>
            "the agent left {branch}, so nothing was committed; the work is in {folder}"
            "エージェントが {branch} を離れたため、何もコミットしていません。作業内容は {folder} にあります",
            hint "Review the work there, and commit it yourself."
            "その場所で内容を確認し、手動でコミットしてください。";
    }
}
