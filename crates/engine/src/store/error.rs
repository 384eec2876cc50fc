//! The errors of reading and writing stored runs.

use std::path::Path;

use judgectl_messages::{errors, is_problem};
use judgectl_snapshot::SnapshotError;

errors! {
    pub enum StoreError {
        Missing { path: String } =>
            "{path} is gone" "{path} がありません",
            hint "Check the work, and then set the goal again."
                "作業の内容を確認してから、ゴールを設定し直してください。";
        Edited { path: String } =>
            "{path} has been edited, and does not match its hashes"
            "{path} が書き換えられており、ハッシュと一致しません",
            hint "Check the work, and then set the goal again."
                "作業の内容を確認してから、ゴールを設定し直してください。";
        Shortened { path: String } =>
            "lines are missing from {path}" "{path} の行が失われています",
            hint "Check the work, and then set the goal again."
                "作業の内容を確認してから、ゴールを設定し直してください。";
        NewerFormat { path: String, version: u64, supported: u64 } =>
            "{path} has format version {version}, and this judgectl reads up to {supported}"
            "{path} の形式はバージョン {version} ですが、この judgectl が読めるのは {supported} までです",
            hint "Upgrade judgectl." "judgectl を更新してください。";
        UnknownEntry { path: String } =>
            "{path} has an entry that this judgectl does not know"
            "{path} に、この judgectl が対応していない項目があります",
            hint "Upgrade judgectl." "judgectl を更新してください。";
        CannotOpen { path: String } =>
            "cannot open {path}" "{path} を開けません",
            hint "Check that the file belongs to you." "ファイルの所有者と権限を確認してください。";
        CannotWrite { path: String } =>
            "cannot write {path}" "{path} に書き込めません",
            hint "Free some disk space, or point XDG_STATE_HOME at a folder of yours."
                "ディスクの空きを増やすか、XDG_STATE_HOME に書き込めるフォルダを指定してください。";
        HostHasRun { host: String, pid: u32 } =>
            "{host} (process {pid}) is working on this run"
            "{host}（プロセス {pid}）がこの実行を処理しています",
            hint "Continue there, or close it first." "そちらで続けるか、先に終了してください。";
        CommandHasRun =>
            "another judgectl is working on this run" "別の judgectl がこの実行を処理しています",
            hint "Run `judgectl status` to see how far it is."
                "`judgectl status` で進み具合を確認してください。";
    }
}

/// Returns whether `error` means that stored state is not as judgectl left it.
pub fn is_damage(error: &anyhow::Error) -> bool {
    use StoreError::{Edited, Missing, Shortened};
    is_problem(error, |problem| {
        matches!(problem, Missing { .. } | Edited { .. } | Shortened { .. })
    }) || is_problem(error, SnapshotError::is_damaged)
}

pub(crate) fn cannot_write(path: &Path) -> StoreError {
    StoreError::CannotWrite { path: path.display().to_string() }
}

pub(super) fn missing(path: &Path) -> StoreError {
    StoreError::Missing { path: path.display().to_string() }
}

pub(super) fn edited(path: &Path) -> StoreError {
    StoreError::Edited { path: path.display().to_string() }
}

pub(super) fn shortened(path: &Path) -> StoreError {
    StoreError::Shortened { path: path.display().to_string() }
}
