//! The notes that judgectl adds to the output of a command that it stopped in the sandbox.

use crate::Language;

messages! {
    hidden_files_may_be_needed(names: &str) "A command failed that may need {names}, which the sandbox hides because it is yours. To let tests and judges use it, add it to `share` in your own config and set the goal again."
        "失敗したコマンドには {names} が必要かもしれません。ユーザーのファイルなので、サンドボックスからは見えません。テストと判定役に使わせるには、自分の設定の `share` に追加して、ゴールを設定し直してください。"
    stopped_for_memory(mib: u64) "judgectl: stopped at the sandbox's memory limit of {mib} MiB. Run less at once, or run it as a gate."
        "judgectl: サンドボックスのメモリ上限（{mib} MiB）に達したため停止しました。一度に実行する量を減らすか、ゲートとして実行してください。"
    stopped_for_machine_memory() "judgectl: stopped, because the machine is running out of memory. Run less at once, or close other programs."
        "judgectl: マシンのメモリが残りわずかになったため停止しました。一度に実行する量を減らすか、ほかのプログラムを終了してください。"
    stopped_for_writes(mib: u64) "judgectl: stopped at the sandbox's write limit of {mib} MiB. Write less, build outside first, or run it as a gate."
        "judgectl: サンドボックスの書き込み上限（{mib} MiB）に達したため停止しました。書き込む量を減らすか、先にサンドボックスの外でビルドするか、ゲートとして実行してください。"
    stopped_for_processes(count: u64) "judgectl: stopped at the sandbox's limit of {count} processes and threads. Run less at once, or run it as a gate."
        "judgectl: サンドボックスのプロセス数とスレッド数の上限（{count}）に達したため停止しました。一度に実行する量を減らすか、ゲートとして実行してください。"
}
