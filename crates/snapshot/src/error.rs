//! The errors of this crate, each with a message and a hint in both languages.

use std::path::Path;
use std::{fmt, io};

use judgectl_evidence::findings::BadPattern;
use judgectl_messages::{Language, Problem, errors};

use crate::{MAX_BYTES, MAX_FILES};

const OLDEST_GIT: &str = "2.34";
const MAX_MEGABYTES: u64 = MAX_BYTES / 1_000_000;

errors! {
    /// An error from the snapshot store or from reading a git repository. `?` converts it into an
    /// `anyhow::Error` in which `is_problem` finds it.
    pub enum SnapshotError {
        NoGit { cause: io::Error } =>
            "cannot start git: {cause}" "git を起動できません: {cause}",
            hint "Install git {OLDEST_GIT} or later, and put it on the PATH."
                "git {OLDEST_GIT} 以降をインストールし、PATH を通してください。";
        OldGit =>
            "the git on the PATH is too old" "PATH 上の git のバージョンが古すぎます",
            hint "Install git {OLDEST_GIT} or later." "git {OLDEST_GIT} 以降をインストールしてください。";
        Git { command: String, message: String } =>
            "`git {command}` failed: {message}" "`git {command}` が失敗しました: {message}",
            hint "Fix the problem that git reports, then try again."
                "git が報告した問題を解決してから、もう一度実行してください。";
        TimedOut { command: String, after: std::time::Duration } =>
            "`git {command}` did not finish within {after:?}, so it was stopped"
            "`git {command}` が {after:?} 以内に終わらなかったため、停止しました",
            hint "Check that `git status` works in this folder, then try again."
                "このフォルダで `git status` が動くことを確認してから、もう一度実行してください。";
        Cancelled =>
            "git was stopped because the operation was cancelled"
            "操作が取り消されたため、git を停止しました",
            hint "Run the command again if you did not mean to cancel it."
                "取り消すつもりがなかった場合は、もう一度実行してください。";
        SparseIndex { message: String } =>
            "cannot read the sparse index of this git checkout: {message}"
            "このチェックアウトの sparse index を読み込めません: {message}",
            hint "Install git 2.35 or later, or run `git sparse-checkout init --cone --no-sparse-index`."
                "git 2.35 以降をインストールするか、`git sparse-checkout init --cone --no-sparse-index` を実行してください。";
        Io { path: String, cause: io::Error } =>
            "cannot read or write {path}: {cause}" "{path} を読み書きできません: {cause}",
            hint "Check the path and its permissions, and that the disk has free space."
                "パスとアクセス権、ディスクの空き容量を確認してください。";
        TooLarge { workspace: String } =>
            "{workspace} is too large to snapshot: it has more than {MAX_FILES} files or {MAX_MEGABYTES} MB that git neither tracks nor ignores"
            "{workspace} は大きすぎてスナップショットを取れません。git で追跡も無視もされていないファイルが {MAX_FILES} 個または {MAX_MEGABYTES} MB を超えています",
            hint "Start the goal from the project's own folder, or first commit those files or list them in .gitignore."
                "プロジェクトのフォルダでゴールを開始するか、先にそれらのファイルをコミットするか .gitignore に追加してください。";
        Damaged { dir: String, reason: String } =>
            "the snapshots in {dir} are missing or damaged: {reason}"
            "{dir} のスナップショットが見つからないか、壊れています: {reason}",
            hint "Start the goal again." "ゴールを設定し直してください。";
        IncompleteStore { dir: String } =>
            "the snapshots in {dir} are missing or damaged: part of their git directory has been deleted"
            "{dir} のスナップショットが壊れています。保存先の git ディレクトリの一部が削除されています",
            hint "Start the goal again." "ゴールを設定し直してください。";
        UnreadableManifest { dir: String } =>
            "the snapshots in {dir} are missing or damaged: their list of files is incomplete, or a newer judgectl wrote it"
            "{dir} のスナップショットを読み込めません。ファイル一覧が壊れているか、より新しい judgectl で作成されています",
            hint "Upgrade judgectl, or start the goal again."
                "judgectl を更新するか、ゴールを設定し直してください。";
        LostContent { path: String } =>
            "the earlier content of {path} is no longer in the snapshots or in the git repository"
            "{path} の以前の内容が、スナップショットにも git リポジトリにも残っていません",
            hint "If the repository was deleted, clone it again in the same place. Otherwise start the goal again."
                "リポジトリを削除した場合は、同じ場所に clone し直してください。それ以外の場合は、ゴールを設定し直してください。";
        NoRepository { workspace: String, reason: String } =>
            "{workspace} is not in a git repository: {reason}"
            "{workspace} は git リポジトリの中にありません: {reason}",
            hint "Run the command in a git checkout, or leave out --base."
                "git リポジトリの中で実行するか、--base を外してください。";
        UnknownRevision { revision: String } =>
            "git knows no commit `{revision}` in this repository"
            "このリポジトリにコミット `{revision}` が見つかりません",
            hint "Check the spelling, or fetch the commit. In a shallow clone, run `git fetch --unshallow`, or set `fetch-depth: 0` in GitHub Actions."
                "名前を確認するか、そのコミットを fetch してください。shallow clone の場合は `git fetch --unshallow` を実行するか、GitHub Actions で `fetch-depth: 0` を指定してください。";
        ShallowClone { revision: String } =>
            "this shallow clone lacks the commit where HEAD branched from `{revision}`"
            "この shallow clone には、HEAD が `{revision}` から分岐した時点のコミットがありません",
            hint "Run `git fetch --unshallow`. In GitHub Actions, set `fetch-depth: 0` on actions/checkout."
                "`git fetch --unshallow` を実行してください。GitHub Actions では、actions/checkout に `fetch-depth: 0` を指定してください。";
        OutsideSparseCheckout { path: String } =>
            "the work changed {path}, which this sparse checkout leaves out"
            "作業で変更された {path} が、この sparse checkout には含まれていません",
            hint "Add its folder with `git sparse-checkout add`, or run `git sparse-checkout disable`."
                "`git sparse-checkout add` でそのフォルダを追加するか、`git sparse-checkout disable` を実行してください。";
        SubmoduleNotCheckedOut { path: String } =>
            "the work changed the submodule {path}, which is not checked out"
            "作業で変更されたサブモジュール {path} がチェックアウトされていません",
            hint "Run `git submodule update --init`. In GitHub Actions, set `submodules: true` on actions/checkout."
                "`git submodule update --init` を実行してください。GitHub Actions では、actions/checkout に `submodules: true` を指定してください。";
        NotFetched { path: String, commit: String } =>
            "this partial clone lacks the earlier content of {path}"
            "この partial clone には、{path} の変更前の内容がありません",
            hint "Run `git diff --stat {commit}`, which fetches it."
                "`git diff --stat {commit}` を実行すると取得されます。";
        /// A protected pattern is invalid. The fields hold the message of `BadPattern` in each
        /// language.
        Pattern { english: String, japanese: String } =>
            "{english}" "{japanese}",
            hint "Write the pattern as in .gitignore, such as `tests/` or `*.snap`."
                "`tests/` や `*.snap` のように、.gitignore と同じ書式で指定してください。";
    }
}

impl SnapshotError {
    /// Returns whether the store has lost data, so that trying again cannot help.
    pub fn is_damaged(&self) -> bool {
        matches!(
            self,
            Self::Damaged { .. }
                | Self::LostContent { .. }
                | Self::IncompleteStore { .. }
                | Self::UnreadableManifest { .. }
        )
    }

    /// Returns a function for `map_err` that attaches `path` to an I/O error.
    pub(crate) fn io(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Io { path: path.display().to_string(), cause }
    }

    pub(crate) fn damaged(dir: &Path, reason: impl ToString) -> Self {
        Self::Damaged { dir: dir.display().to_string(), reason: reason.to_string() }
    }
}

impl fmt::Display for SnapshotError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.message(Language::English))
    }
}

impl From<BadPattern> for SnapshotError {
    fn from(bad: BadPattern) -> Self {
        Self::Pattern {
            english: bad.message(Language::English),
            japanese: bad.message(Language::Japanese),
        }
    }
}
