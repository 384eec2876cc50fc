//! What `judgectl verify` says.

use crate::Language;

messages! {
    release_holds() "The release holds." "リリースの根拠を再現できました。"
    release_does_not_hold() "The release does NOT hold for these files." "これらのファイルでは、リリースの根拠が成り立ちません。"
    release_cannot_be_verified() "The release could not be verified. Install what the commands below need, and run `judgectl doctor` to check the sandbox."
        "リリースを検証できませんでした。以下のコマンドに必要なものをインストールし、`judgectl doctor` でサンドボックスを確認してください。"
    recording_holds_no_release() "The recording's goal was not met, so there is no release to verify."
        "この記録のゴールは達成されていないため、検証するリリースがありません。"
    files_are_the_judged_ones() "The files are the ones that were judged." "ファイルは判定されたものと同一です。"
    files_are_not_identified() "The recording is too old to say which files were judged."
        "この記録は古い形式のため、どのファイルが判定されたかは確認できません。"
    files_differ(count: usize) "The files are not the ones that were judged. Differences: {count}."
        "ファイルが判定されたものと異なります（相違 {count} 件）。"
    file_added(path: &str) "added: {path}" "追加: {path}"
    file_changed(path: &str) "changed: {path}" "変更: {path}"
    file_missing(path: &str) "missing: {path}" "欠落: {path}"
    nothing_to_run_again() "The release rests on reading alone, so there was nothing to run."
        "このリリースは読解のみに基づくため、再実行するものはありません。"
    could_not_run() "could not run" "実行不可"
}
