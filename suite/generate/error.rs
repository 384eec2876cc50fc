//! The errors of the suite's generator.

use judgectl_messages::errors;

errors! {
    pub enum SuiteError {
        InCase { name: String } =>
            "{name}" "{name}",
            hint "Check the definition of {name} in suite/." "suite/ にある {name} の定義を確認してください。";
        InStep { number: usize } =>
            "step {number}" "ステップ {number}",
            hint "Check that step of the case." "ケースの該当するステップを確認してください。";
        NoRepliesFolder { path: String } =>
            "--replies {path} is not a folder" "--replies に指定した {path} はフォルダではありません",
            hint "Name the folder that holds model-a and model-b."
                "model-a と model-b を含むフォルダを指定してください。";
        NoReply { judge: &'static str } =>
            "{judge} has no reply" "{judge} の応答がありません",
            hint "Have a model answer --packets, then pass --replies."
                "--packets の出力にモデルで回答してから、--replies を指定してください。";
        CannotRead { path: String } =>
            "cannot read {path}" "{path} を読み込めません",
            hint "Check the file's contents and permissions." "ファイルの内容と権限を確認してください。";
        CannotWrite { path: String } =>
            "cannot write {path}" "{path} に書き込めません",
            hint "Check the folder's permissions." "フォルダの権限を確認してください。";
        NoJudgeAsked { output: String } =>
            "no judge would be asked\n{output}" "判定役が呼び出されません\n{output}",
            hint "Change the case so that its gates pass." "ゲートが成功するようにケースを修正してください。";
        UnexpectedExit { fails: bool, output: String } =>
            "`fails` is {fails}, but:\n{output}" "`fails` は {fails} ですが、結果は次のとおりです:\n{output}",
            hint "Fix the command or `fails`, or install the missing tool."
                "コマンドか `fails` を修正するか、足りないツールをインストールしてください。";
        AmbiguousEdit { path: String, old: String } =>
            "{path} must hold {old:?} exactly once" "{path} には {old:?} がちょうど1回含まれている必要があります",
            hint "Change the step's `old`." "ステップの `old` を修正してください。";
        StoryNotFollowed { output: String } =>
            "the run did not follow the story\n{output}" "実行がストーリーどおりに進みませんでした\n{output}",
            hint "Check its `rounds` and `ends` in suite/examples.toml."
                "suite/examples.toml の `rounds` と `ends` を確認してください。";
        WrongLabel { output: String } =>
            "the label is wrong:\n{output}" "ラベルが誤っています:\n{output}",
            hint "Fix the case's `label` or its `proof`." "ケースの `label` か `proof` を修正してください。";
        DuplicateName { name: String } =>
            "{name} is defined twice" "{name} が重複して定義されています",
            hint "Rename one of them." "どちらかの名前を変更してください。";
        UnknownName { name: String } =>
            "nothing is named {name}" "{name} という名前のケースや例はありません",
            hint "Check the spelling." "つづりを確認してください。";
        UnknownProject { name: String } =>
            "there is no project {name}" "{name} というプロジェクトはありません",
            hint "Name one from suite/projects.toml." "suite/projects.toml にある名前を指定してください。";
        BuildFailed =>
            "cannot build judgectl" "judgectl をビルドできません",
            hint "Fix the errors that cargo printed." "cargo が表示したエラーを修正してください。";
        NotInTargetFolder =>
            "this program is not in a target folder" "このプログラムが target フォルダの中にありません",
            hint "Run it with `cargo run --example suite`." "`cargo run --example suite` で実行してください。";
        MissingTool { name: &'static str } =>
            "{name} is needed" "{name} が必要です",
            hint "Install it, and add it to the PATH." "インストールして PATH に追加してください。";
        NothingRecorded { output: String } =>
            "nothing was recorded\n{output}" "何も記録されませんでした\n{output}",
            hint "Fix the error that judgectl printed." "judgectl が表示したエラーを修正してください。";
    }
}
