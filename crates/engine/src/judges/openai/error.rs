//! The reasons why a judge behind a Chat Completions server cannot be used, or gave no reply.

use judgectl_messages::errors;

errors! {
    pub enum ServerError {
        NoModel { name: String } =>
            "judge {name:?} names no model"
            "判定役 {name:?} にモデルが指定されていません",
            hint "Add `model` to its entry in the config."
            "設定にあるこの判定役の項目に `model` を追加してください。";
        InvalidUrl { name: String } =>
            "the `base_url` of judge {name:?} must begin with https:// or http:// and hold no password"
            "判定役 {name:?} の `base_url` は https:// か http:// で始まり、パスワードを含まない必要があります",
            hint "Write it like \"http://localhost:11434/v1\", and name the key's variable in `key_env`."
            "\"http://localhost:11434/v1\" のように書き、キーは `key_env` に変数名で指定してください。";
        Unreachable { server: String } =>
            "the connection to {server} failed"
            "{server} との通信に失敗しました",
            hint "Check that the server runs, the judge's `base_url`, and your proxy variables."
            "サーバーが動いていること、判定役の `base_url`、プロキシの環境変数を確認してください。";
        KeyRefused { said: String } =>
            "the server refused the key ({said})"
            "サーバーがキーを拒否しました（{said}）",
            hint "Put a valid key in the variable that the judge's `key_env` names."
            "判定役の `key_env` で指定した変数に、有効なキーを設定してください。";
        NoCredit { said: String } =>
            "the account has no credit or quota left ({said})"
            "アカウントの残高または利用枠がありません（{said}）",
            hint "Add credit, or add a judge with standby = true."
            "残高を追加するか、standby = true の判定役を追加してください。";
        NotFound { said: String } =>
            "the server has no such model or address ({said})"
            "サーバーにそのモデルまたはアドレスがありません（{said}）",
            hint "Check the judge's `model`, and its `base_url`, which usually ends in /v1."
            "判定役の `model` と `base_url` を確認してください。`base_url` は通常 /v1 で終わります。";
        Redirected { said: String } =>
            "the server redirects, and the work and the key go to no other address ({said})"
            "サーバーがリダイレクトを返しましたが、作業内容とキーをほかのアドレスには送りません（{said}）",
            hint "Put the final address in the judge's `base_url`."
            "判定役の `base_url` に、転送先のアドレスを指定してください。";
        RateLimited { said: String } =>
            "the server's rate limit was reached ({said})"
            "サーバーのレート制限に達しました（{said}）",
            hint "Try again later, or add a judge with standby = true."
            "時間をおいてやり直すか、standby = true の判定役を追加してください。";
        LimitedFor { said: String, time: String } =>
            "the server's rate limit resets in {time} ({said})"
            "サーバーのレート制限は {time} 後に解除されます（{said}）",
            hint "Wait with --max-wait, or add a judge with standby = true."
            "--max-wait で待つか、standby = true の判定役を追加してください。";
        ContextTooSmall { said: String } =>
            "the packet is too long for the model's context ({said})"
            "パケットが長すぎて、モデルのコンテキストに収まりません（{said}）",
            hint "Give the model a larger context, or lower max_packet_bytes."
            "モデルのコンテキストを大きくするか、max_packet_bytes を小さくしてください。";
        Failed { said: String } =>
            "the server failed ({said})"
            "サーバーがエラーを返しました（{said}）",
            hint "Try again, or add a judge with standby = true."
            "やり直すか、standby = true の判定役を追加してください。";
        NoCompletion { said: String } =>
            "the server's answer is no chat completion ({said})"
            "サーバーの応答が Chat Completions の形式ではありません（{said}）",
            hint "Check the judge's `base_url`, which usually ends in /v1."
            "判定役の `base_url` を確認してください。通常は /v1 で終わります。";
        CutShort { reason: String, said: String } =>
            "the reply was cut short ({reason}): {said}"
            "返答が途中で打ち切られました（{reason}）: {said}",
            hint "Give the model a larger context, or allow it more output tokens."
            "モデルのコンテキストか、出力トークン数の上限を大きくしてください。";
        Refused { said: String } =>
            "the model refused to judge ({said})"
            "モデルが判定を拒否しました（{said}）",
            hint "Choose another model, or add a judge with standby = true."
            "別のモデルを選ぶか、standby = true の判定役を追加してください。";
    }
}
