//! The errors in the options and arguments that the person types with a goal.

use judgectl_messages::errors;

errors! {
    pub enum OptionError {
        Misspelled { typed: String, suggestion: String } =>
            "there is no option {typed}; did you mean --{suggestion}?"
            "{typed} というオプションはありません。--{suggestion} の間違いではありませんか？",
            hint "Correct the option. If it begins the goal, put `--` before it."
            "オプション名を直してください。ゴールの書き出しであれば、その前に `--` を置いてください。";
        Unknown { option: String } =>
            "there is no option --{option}"
            "--{option} というオプションはありません",
            hint "Check the spelling of the option."
            "オプションのつづりを確認してください。";
        InsideGoal { option: String } =>
            "{option} stands inside the goal, where it would do nothing"
            "{option} がゴールの文中にあるため、オプションとして働きません",
            hint "Put options before the goal. If it is part of the goal, put it in `backticks`, or `--` before the goal."
            "オプションはゴールの前に書いてください。ゴールの一部であれば、`バッククォート` で囲むか、ゴールの前に `--` を置いてください。";
        MissingValue { option: String } =>
            "cannot read {option}: it needs a value"
            "{option} に値が指定されていません",
            hint "Write the value after the option, in quotes if it contains spaces."
            "オプションの後ろに値を書いてください。空白を含む値は引用符で囲みます。";
        UnclosedQuote { option: String, open: char, close: char } =>
            "cannot read {option}: its value opens with {open} and never closes"
            "{option} の値が {open} で始まっていますが、閉じられていません",
            hint "Add {close} at the end of the value."
            "値の末尾に {close} を付けてください。";
        GoalFileNotAllowed =>
            "--goal-file cannot be used here"
            "ここでは --goal-file を使えません",
            hint "Give the text of the goal instead."
            "代わりにゴールの文を直接指定してください。";
        SecretGoalFile { file: String } =>
            "{file} is a secret file, which cannot be a goal"
            "{file} は機密ファイルのため、ゴールにできません",
            hint "Put the goal in a file that holds no secrets."
            "機密情報を含まないファイルにゴールを書いてください。";
        MissingCriterion =>
            "the text does not begin with the number of a criterion"
            "先頭に基準の番号がありません",
            hint "Name one criterion and then your reason, as in: C2 it can wait"
            "基準を1つ指定し、続けて理由を書いてください。例: C2 後回しでよい";
        InvalidRounds { value: String } =>
            "--max-rounds takes a number from 1 up, not {value:?}"
            "--max-rounds には 1 以上の整数を指定します（指定された値: {value:?}）",
            hint "Write it as in `--max-rounds 5`."
            "`--max-rounds 5` のように指定してください。";
        InvalidCost { value: String } =>
            "--max-cost takes a number of dollars above 0, not {value:?}"
            "--max-cost には 0 より大きい金額を米ドルで指定します（指定された値: {value:?}）",
            hint "Write it as in `--max-cost 2.50`."
            "`--max-cost 2.50` のように指定してください。";
        InvalidPacketBytes { value: String, min: usize, max: usize } =>
            "--max-packet-bytes takes {min} to {max}, not {value:?}"
            "--max-packet-bytes には {min} から {max} までの値を指定します（指定された値: {value:?}）",
            hint "Give a number of bytes in that range, with no unit."
            "この範囲のバイト数を、単位を付けずに指定してください。";
        InvalidDuration { option: String, value: String } =>
            "--{option}: {value:?} is no length of time"
            "--{option} の値 {value:?} は時間の長さとして使えません",
            hint "Write one like \"90s\", \"4m\" or \"2h\", of at most a year."
            "1年以内の長さを、\"90s\"、\"4m\"、\"2h\" のように指定してください。";
    }
}
