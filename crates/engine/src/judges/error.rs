//! The errors of choosing, starting and asking judges, whatever their kind.

use judgectl_messages::errors;

errors! {
    pub enum PanelError {
        Empty =>
            "the panel is empty"
            "判定役が1つもありません",
            hint "Add a [[judge]], or remove `judge = []`."
            "[[judge]] を追加するか、`judge = []` を削除してください。";
        EmptyName =>
            "a judge's name is empty"
            "判定役の名前が空です",
            hint "Give it a `name` in the config."
            "設定で `name` を指定してください。";
        DuplicateName { name: String } =>
            "two judges are named {name:?}"
            "{name:?} という名前の判定役が2つあります",
            hint "Rename one of them."
            "どちらかの名前を変えてください。";
        NoCommand { name: String } =>
            "judge {name:?} needs command = [\"program\", \"argument\"]"
            "判定役 {name:?} には command = [\"program\", \"argument\"] が必要です",
            hint "Add it to its entry in the config."
            "設定にあるこの判定役の項目に追加してください。";
        UnusedKey { name: String, key: &'static str } =>
            "judge {name:?} has a `{key}`, which its kind does not use"
            "判定役 {name:?} に `{key}` がありますが、この種類の判定役では使われません",
            hint "Remove it, or change the judge's `kind`."
            "`{key}` を削除するか、判定役の `kind` を変更してください。";
        OnlyOnePrice { name: String } =>
            "judge {name:?} has only one of `input_price` and `output_price`"
            "判定役 {name:?} には、`input_price` と `output_price` の片方しかありません",
            hint "Give both, in US dollars for a million tokens."
            "100 万トークンあたりの米ドルで、両方を指定してください。";
        ReviewJudgeIsStandby =>
            "`review_judge` cannot be a standby"
            "`review_judge` は予備の判定役にできません",
            hint "Remove its `standby`."
            "`standby` を削除してください。";
        ProgramNotFound { name: String, program: String, config_file: String } =>
            "judge {name:?} needs `{program}`, which is not on the PATH"
            "判定役 {name:?} に必要な `{program}` が PATH に見つかりません",
            hint "Install it, or change the [[judge]] entries in {config_file}."
            "インストールするか、{config_file} の [[judge]] を変更してください。";
        CannotStart { program: String } =>
            "cannot start {program}"
            "{program} を起動できません",
            hint "Check that the program is installed and executable."
            "プログラムがインストールされていて、実行できるか確認してください。";
        ProgramTooOld { program: String, found: String, oldest: String } =>
            "{program} is version {found}, and {oldest} or newer is needed"
            "{program} のバージョンは {found} ですが、{oldest} 以降が必要です",
            hint "Upgrade it."
            "新しいバージョンに更新してください。";
        CannotConfine =>
            "judgectl cannot limit what this judge reads"
            "この判定役が読める範囲を judgectl では制限できません",
            hint "Use only a program that you trust as a command judge."
            "コマンド型の判定役には、信頼できるプログラムだけを使ってください。";
        ReplyTooLong { max_kib: usize } =>
            "the judge's reply is longer than {max_kib} KiB"
            "返答が {max_kib} KiB を超えています",
            hint "Have the judge print only its verdict and its reasons."
            "判定役が判定と理由だけを出力するようにしてください。";
    }
}
