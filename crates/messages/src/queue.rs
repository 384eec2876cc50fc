//! What a queue says about its goals' branches, to the person and to the agent.

use crate::Language;

messages! {
    // How a branch differs from the judged files. Paths or a command's output follow each.
    branch_differs() "The judges said OK, but the branch is not what they judged."
        "判定役は OK と判定しましたが、ブランチの内容が判定したファイルと一致しません。"
    difference_not_committed() "The work could not be committed:" "作業をコミットできませんでした:"
    difference_rewritten() "Not as they were judged, perhaps because of a commit hook:"
        "コミットフックなどにより、判定時と内容が異なるファイル:"
    difference_missing() "Judged, but missing or different in a fresh checkout:"
        "判定されたのに、新しいチェックアウトには存在しないか内容が異なるファイル:"
    difference_nested_repository() "A git repository of its own, whose files cannot be committed:"
        "独立した git リポジトリのため、中のファイルをコミットできないフォルダ:"
    difference_setup_file_changed() "Changed, but written by worktree_setup and so not for the branch:"
        "変更されたものの、worktree_setup が書いたためブランチに入れられないファイル:"
    difference_private() "Holds a private file's content, which must not be merged or pushed:"
        "非公開ファイルの内容を含むため、マージやプッシュをしてはいけないもの:"
    difference_check_fails() "Fails in a fresh checkout of the commit:"
        "コミットを新しくチェックアウトすると失敗します:"

    // The agent's prompt.
    prompt_branch_differs() "The person receives this work as a commit on the current branch, and that commit differs from the files that were judged."
        "この作業は現在のブランチへのコミットとしてユーザーに渡されますが、そのコミットが判定されたファイルと一致しません。"
    prompt_fix_commit() "Fix the cause. Do not skip or change the repository's hooks."
        "原因を解消してください。リポジトリのフックを省略したり変更したりしてはいけません。"
    prompt_check_rewritten() "Check that these files are still right. They will be judged again."
        "これらのファイルが正しいままか確認してください。改めて判定されます。"
    prompt_add_missing() "If the work needs a file that git ignores, add it with `git add --force`, and otherwise delete what you made. A new file that is named like a secret, such as a private key, is never committed: make the work do without it. An empty folder needs a file in it, and a link must be relative."
        "git が無視するファイルが必要なら `git add --force` で追加し、不要なら自分で作ったものを削除してください。秘密鍵など、シークレットらしい名前の新しいファイルはコミットされないため、それがなくても動くようにしてください。空のフォルダにはファイルを置き、リンクは相対パスにしてください。"
    prompt_remove_nested_repository() "If you made this folder, remove its `.git`, so that its files are committed."
        "自分で作ったフォルダであれば、中のファイルがコミットされるように `.git` を削除してください。"
    prompt_remove_private() "Take the person's private text out of these files, and use made-up data or read it at run time. If you have committed it, also undo your commits with `git reset --soft`, since history keeps it."
        "これらのファイルから利用者の非公開の内容を取り除き、架空のデータを使うか、実行時に読み込んでください。コミット済みなら履歴に残るため、`git reset --soft` で自分のコミットも取り消してください。"
    prompt_restore_setup_file() "Undo your changes to these files, and make the change elsewhere if it is needed."
        "これらのファイルへの変更を元に戻し、必要なら別の場所で変更してください。"

    prompt_uncommitted_file(name: &str) "The goal names `{name}`, which this worktree lacks or has in another version. This is its text:"
        "ゴールが参照する `{name}` は、この worktree には存在しないか、内容が異なります。その内容は次のとおりです:"
    prompt_answer(question: &str, answer: &str) "{question}\n\nThe person answers:\n\n{answer}"
        "{question}\n\nユーザーの回答:\n\n{answer}"

    // The queue's progress.
    sent_back_for_branch() "The agent is asked to fix this." "エージェントに修正を依頼します。"

    // The table of runs.
    not_committed_yet() "The work has not been committed to its branch yet." "作業はまだブランチにコミットされていません。"
    left_out_of_commit(paths: &str) "Left out of the commit: {paths}" "コミットに含めなかったファイル: {paths}"
    branch_has_moved(commit: &str) "The branch has changed since. Only {commit} was judged."
        "その後ブランチが変更されています。判定されたのは {commit} だけです。"
    branch_is_merged() "merged" "マージ済み"
    finding_label() "finding" "検出事項"
    more_findings(count: usize) "and {count} more findings" "ほかに検出事項 {count} 件"
    merge_label() "merge" "マージ"
    clean_up_label() "clean up" "後片付け"
    answer_placeholder() "YOUR ANSWER" "回答"
    then_answer_at_shell(run: &str) "To answer, run `judgectl resume {run} \"YOUR ANSWER\"`."
        "回答するには judgectl resume {run} \"回答\" を実行してください。"
}
