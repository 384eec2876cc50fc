//! The errors of the settings, the sound devices and files, and the server.

use judgectl_messages::errors;

errors! {
    pub enum SettingsError {
        InvalidUrl =>
            "the voice's URL must begin with wss:// or ws:// and hold no password, as in ws://127.0.0.1:8765/v1/realtime"
            "音声の URL は wss:// か ws:// で始まり、パスワードを含まない必要があります（例: ws://127.0.0.1:8765/v1/realtime）",
            hint "Fix --url, or `url` under [voice]." "--url か [voice] の url を修正してください。";
        KeyUnencrypted { server: String } =>
            "the key would go to {server}" "このままではキーが {server} に送られます",
            hint "Use a wss:// URL, or name no key." "wss:// の URL を使うか、キーの指定を外してください。";
    }
}

errors! {
    pub enum AudioError {
        Microphone =>
            "the microphone cannot be used" "マイクを使えません",
            hint "Connect one and let the terminal use it, or pass --input WAV."
                "マイクを接続してターミナルに使用を許可するか、--input WAV を指定してください。";
        Speaker =>
            "the speaker cannot be used" "スピーカーを使えません",
            hint "Connect one, or pass --output WAV." "スピーカーを接続するか、--output WAV を指定してください。";
        NoDevice =>
            "there is none" "デバイスが見つかりません",
            hint "Connect one, or use files with --input WAV and --output WAV."
                "デバイスを接続するか、--input WAV と --output WAV でファイルを使ってください。";
        DeviceStopped =>
            "the audio device has stopped" "デバイスから応答がありません",
            hint "Reconnect the device, or use files with --input WAV and --output WAV."
                "デバイスを接続し直すか、--input WAV と --output WAV でファイルを使ってください。";
        UnsupportedSamples { format: String } =>
            "the sample format {format} is not supported" "サンプル形式 {format} には対応していません",
            hint "Choose another default device." "既定のデバイスを変更してください。";
        UnsupportedRate { rate: usize } =>
            "the sample rate of {rate} Hz is not supported" "サンプリングレート {rate} Hz には対応していません",
            hint "Use a rate from 4,000 to 768,000 Hz." "4,000〜768,000 Hz のレートを使ってください。";
        Overloaded =>
            "sound comes faster than it can be handled" "音声の処理が追いつきません",
            hint "Check that the sound server runs, and that the machine is not overloaded."
                "サウンドサーバーが動いていること、マシンの負荷が高すぎないことを確認してください。";
        UnreadableInput { file: String } =>
            "cannot read {file}" "{file} を読み込めません",
            hint "--input takes a WAV file of PCM or 32-bit float samples."
                "--input には、PCM か 32 ビット浮動小数点の WAV ファイルを指定してください。";
        UnwritableOutput { file: String } =>
            "cannot write {file}" "{file} に書き込めません",
            hint "Give --output another file." "--output に別のファイルを指定してください。";
    }
}

errors! {
    /// A failure that the server reported, or the failure to reach the server at all.
    pub enum ServerProblem {
        Unreachable { server: String } =>
            "cannot reach {server}" "{server} に接続できません",
            hint "Check the URL and the network, and that the server runs."
                "URL とネットワーク、サーバーが動いていることを確認してください。";
        KeyRefused { server: String, variable: String } =>
            "{server} refused the key in {variable}" "{server} が {variable} のキーを拒否しました",
            hint "Put a valid one there, and start again." "有効なキーを設定して、起動し直してください。";
        KeyRequired { server: String } =>
            "{server} requires an API key" "{server} にはキーが必要です",
            hint "Name the variable that holds it with --key-env, or with `key_env` under [voice]."
                "キーを入れた変数の名前を、--key-env か [voice] の key_env に指定してください。";
        SessionRefused { server: String, cause: String } =>
            "{server} refused the session: {cause}" "{server} がセッションを拒否しました: {cause}",
            hint "Check the model and the voice that you chose, and that server."
                "指定したモデルと声の名前、サーバーの状態を確認してください。";
        NoQuota { server: String, cause: String } =>
            "{server} has no quota left for this key: {cause}" "{server} で、このキーの利用枠が残っていません: {cause}",
            hint "Check the account's billing." "アカウントの支払い設定を確認してください。";
        Reported { server: String, cause: String } =>
            "{server} reports an error: {cause}" "{server} でエラーが起きました: {cause}",
            hint "Say it again, and if this lasts, check that server."
                "もう一度話し、続く場合はサーバーの状態を確認してください。";
    }
}

errors! {
    /// Why a connection was lost. It is shown as the cause of [`ServerProblem::Unreachable`].
    pub enum SocketError {
        NoAnswer =>
            "the voice server does not answer" "応答がありません",
            hint "Check the URL and the network, and that the server runs."
                "URL とネットワーク、サーバーが動いていることを確認してください。";
        Closed =>
            "the voice server closed the connection" "サーバーが接続を閉じました",
            hint "Check the URL and the server's log." "URL とサーバーのログを確認してください。";
        ClosedWithReason { reason: String } =>
            "the voice server closed the connection ({reason})" "サーバーが接続を閉じました（{reason}）",
            hint "Check the URL and the server's log." "URL とサーバーのログを確認してください。";
        NotRealtime =>
            "the voice server sent a message that is not a Realtime event" "Realtime のイベントではないデータが届きました",
            hint "Check the URL: the server must speak OpenAI's Realtime protocol."
                "URL が OpenAI の Realtime プロトコルに対応したサーバーのものか確認してください。";
        TooSlow =>
            "the connection is too slow for sound" "通信が遅すぎて音声を送れません",
            hint "Check the network." "ネットワークを確認してください。";
        SendTimedOut =>
            "the voice server has stopped accepting audio" "サーバーが音声を受け取らなくなりました",
            hint "Check the network, and that the server runs."
                "ネットワークと、サーバーが動いていることを確認してください。";
    }
}
