//! What the commands print in a shell: `doctor`, `install`, `uninstall`, `init`, `check`, `report`
//! and `verify`.

use std::fmt::Display;

use crate::Language;

messages! {
    // `doctor`. Each text follows a label that names what was checked.
    config_is_readable() "readable" "読み込めました"
    version_is_unknown() "unknown" "不明"
    sandbox_is_not_needed() "not needed, as trials = false" "trials = false のため不要です"
    sandbox_works(program: &str) "{program} is used. It stopped every escape of the self-test"
        "{program} を使います。セルフテストの脱出の試みをすべて遮断しました"
    sandbox_works_on_copy(program: &str) "{program} is used, on a copy of the project. It stopped every escape of the self-test. It has no loopback, so no server or browser runs in it"
        "プロジェクトのコピー上で {program} を使います。セルフテストの脱出の試みをすべて遮断しました。ループバックがないため、サーバーやブラウザは動きません"
    spare_sandbox_works(program: &str) "{program} works too, and is not needed" "{program} も動作しますが、必要ありません"
    spare_sandbox_fails(program: &str) "{program} does not work here, and is not needed" "{program} はこの環境では動作しませんが、必要ありません"
    no_sandbox_works() "no sandbox passed its self-test" "セルフテストに合格したサンドボックスがありません"
    apparmor_stops_codex() "The likely cause is AppArmor: see the commands below." "AppArmor が原因と考えられます。下のコマンドを参照してください。"
    apparmor_commands() "These commands make AppArmor allow bubblewrap. They need an administrator:"
        "次のコマンドで、AppArmor に bubblewrap を許可させられます。管理者権限が必要です:"
    turn_was_held() "a turn was held and judged, with no model asked" "モデルを呼び出さずに、ターンを保留して判定できました"
    mod_is_not_installed() "not installed, so claude needs --plugin-dir. Run `judgectl install`."
        "未インストールのため、claude には --plugin-dir が必要です。`judgectl install` を実行してください。"
    mod_and_binary_match(version: &str) "mod and binary are both {version}" "mod とバイナリはどちらも {version} です"
    sandbox_is_unavailable(cause: &str) "no trial can run: {cause}\nTo work without trials, set trials = false in the config."
        "試行を実行できません: {cause}\n試行を使わない場合は、設定に trials = false と書いてください。"
    judge_reads_safely() "reads a workspace, and nothing denied or outside"
        "作業フォルダを読み取れます。禁止されたファイルやフォルダの外は読み取れません"
    finished_sample() "the done case" "完了済みの例"
    unfinished_sample() "the undone case" "未完了の例"
    sample_judged(verdict: &str, sample: &str, time: &str, tokens: u64, price: &str)
        "{verdict} on {sample} in {time}, {tokens} tokens, {price}"
        "{sample}を {verdict} と判定（{time}、{tokens} トークン、{price}）"
    no_price_reported() "no price reported" "費用の報告なし"
    codex_hooks_are_trusted() "installed, and all trusted" "インストール済みで、すべて信頼されています"
    codex_hooks_are_not_installed() "not installed: `run --agent codex` works without them, but $judge needs `judgectl install --agent codex`"
        "未インストールです。`run --agent codex` はこのまま使えますが、$judge には `judgectl install --agent codex` が必要です"

    // `install` and `uninstall`.
    installed() "Installed." "インストールしました。"
    installed_over(version: &str, earlier: &str) "Installed {version} in place of {earlier}."
        "{earlier} を置き換えて、{version} をインストールしました。"
    add_to_path(folder: &str) "To use judgectl in a shell too, add {folder} to your PATH."
        "シェルでも judgectl を使うには、{folder} を PATH に追加してください。"
    uninstalled(folder: &str) "Uninstalled. Your runs are kept in {folder}."
        "アンインストールしました。実行の記録は {folder} に残しています。"

    // `init`.
    config_written(file: &str, gates: &str) "Wrote {file}. Its gates: {gates}."
        "{file} を作成しました。ゲート: {gates}"
    config_written_without_gates(file: &str) "Wrote {file}. No test command was found, so add yours to `gates`."
        "{file} を作成しました。テストコマンドが見つからなかったため、`gates` に追加してください。"

    // `check`.
    standard_input() "standard input" "標準入力"
    transcript_read(name: &str, format: &str) "Read {name} ({format})." "{name} を読み込みました（{format}）。"
    lines_skipped(counts: &str) "Lines skipped: {counts}." "読み飛ばした行: {counts}"
    malformed_lines(count: impl Display) "{count} malformed" "形式の誤り {count} 行"
    unknown_lines(count: impl Display) "{count} unknown" "種類が不明 {count} 行"
    invalid_utf8_lines(count: impl Display) "{count} with invalid UTF-8" "不正な UTF-8 {count} 行"
    overlong_lines(count: impl Display) "{count} too long" "長さ超過 {count} 行"

    // The reports, in Markdown and as a page.
    criterion() "Criterion" "基準"
    proof() "Proof" "根拠"
    result() "Result" "結果"
    tests_and_gates() "Tests and gates" "テストとゲート"
    counterexamples() "Counterexamples" "反例"
    cited_trials() "Cited trials" "根拠となった試行"
    other_trials() "Other trials" "その他の試行"
    judges_remarks() "From the judges" "判定役のコメント"
    findings() "Findings" "検出された点"
    history() "Round by round" "ラウンドごとの経過"
    output() "Output" "出力"
    script_and_output() "Script and output" "スクリプトと出力"
    not_judged_briefly() "not judged" "未判定"
    waived_briefly() "waived" "免除"
    only_read() "Judged by reading only" "読んだだけで判定"
    trial_of(judge: &str, trial: &str) "{judge}'s trial {trial}" "{judge} の試行 {trial}"
    cited_trial_fails(judge: &str, trial: &str, ending: &str)
        "{judge} cites {trial} for an OK, but that trial FAILED on the judged files ({ending})."
        "{judge} は OK の根拠に {trial} を挙げていますが、この試行は判定対象のファイルで失敗しています（{ending}）。"
    files_not_shown(paths: &str) "The judges got only the names of these files, which are ignored, too large or outside the workspace: {paths}"
        "次のファイルは、無視対象、サイズ超過、または作業フォルダ外のため、判定役には名前だけを伝えました: {paths}"
    left_out_for_room(count: usize) "{count} more did not fit here. `judgectl report` has them all."
        "ほか {count} 件は省略しました。すべての内容は `judgectl report` で確認できます。"

    // `judgectl-voice`.
    voice_failed(error: &str) "Voice is off: {error}" "音声をオフにしました: {error}"
}
