//! The messages that the voice feature shows or speaks.

use crate::Language;

messages! {
    // The command.
    voice_is_on() "Voice is on. /judge-voice off turns the microphone off."
        "音声はオンです。/judge-voice off でマイクを切ります。"
    voice_is_off() "Voice is off. /judge-voice on turns the microphone on."
        "音声はオフです。/judge-voice on でマイクが入ります。"
    voice_usage() "Type /judge-voice on, or /judge-voice off."
        "/judge-voice on または /judge-voice off と入力してください。"
    voice_needs_screen() "Voice needs an interactive session, whose screen shows that the microphone is on."
        "音声は、マイクの状態を画面に表示できる対話セッションでのみ使えます。"
    voice_not_installed() "judgectl-voice is not on the PATH. In judgectl's clone, run `cargo install --locked --path crates/voice`."
        "judgectl-voice が PATH にありません。judgectl のクローンで `cargo install --locked --path crates/voice` を実行してください。"

    // The status line, and the lines in the log.
    voice_began(server: &str, idle: &str) "Voice is on, and your audio is sent to {server}. It turns off after {idle} with no speech and no work."
        "音声をオンにしました。音声は {server} に送られます。発話も作業もないまま {idle} たつとオフになります。"
    voice_microphone() "● Microphone on" "● マイク オン"
    voice_goes_to(server: &str) "to {server}" "送信先 {server}"
    voice_connecting(server: &str) "connecting to {server}" "{server} に接続中"
    voice_unencrypted(server: &str) "{server} (not encrypted)" "{server}（暗号化なし）"
    voice_heard(words: &str) "Heard: {words}" "聞き取り: {words}"
    voice_said(words: &str) "Said: {words}" "応答: {words}"
    voice_reading_back(answer: &str) "Your answer, not sent until you confirm it: {answer}"
        "あなたの回答（確認するまで送りません）: {answer}"
    voice_idle(time: &str) "The microphone is off after {time} with no speech and no work."
        "発話も作業もないまま {time} たったため、マイクを切りました。"
    voice_then_on() "Type /judge-voice on to turn the microphone back on." "/judge-voice on で再開できます。"

    // What is spoken. The model puts it in the language that the person speaks.
    voice_answered() "Claude has answered." "Claude が回答しました。"
    voice_answered_under_goal() "Claude has answered, but only the judges say whether the goal is met."
        "Claude が回答しました。ゴールの達成は判定役が判断します。"
    voice_turn_cut() "Claude's turn was cut short." "Claude のターンは途中で終わりました。"
    voice_only_keyboard() "This dialog can only be answered at the keyboard." "このダイアログにはキーボードでしか答えられません。"
    voice_may_answer() "You can answer the judge's question aloud." "判定役の質問には声で回答できます。"
    voice_halted() "The goal has halted, and the screen says how to continue."
        "ゴールは停止しています。続け方は画面に表示しています。"
    voice_request_in_box() "Claude Code did not take the spoken request, as happens after Esc. It is in the prompt box: press Enter to send it."
        "Esc の直後などのため、音声の依頼を Claude Code が受け付けませんでした。入力欄に入れたので、Enter で送信してください。"
    voice_request_kept() "Claude Code did not take the spoken request, as happens after Esc. It is kept, and will be sent after your next prompt."
        "Esc の直後などのため、音声の依頼を Claude Code が受け付けませんでした。依頼は残してあり、次に送信するプロンプトの後に送ります。"
    voice_proposal_in_log() "The prompt box is in use, so the proposed goal is on the screen above it."
        "入力欄が使用中のため、ゴールの提案はその上に表示しました。"
    voice_not_understood() "The voice server could not process what you said. Please say that again."
        "サーバーのエラーで、今の発話を処理できませんでした。もう一度話してください。"
    voice_say_again() "The connection dropped while you spoke. Please say that again."
        "話している途中で接続が切れました。もう一度話してください。"

    // Prompts to the agent. Each begins with fixed text, so speech never begins a command.
    prompt_spoken(request: &str) "[Heard by voice, and may be misheard] {request}"
        "[音声での依頼。聞き間違いの可能性があります] {request}"
    prompt_spoken_answer(answer: &str) "[Heard by voice, read back and confirmed] {answer}"
        "[音声での回答。復唱して確認済みです] {answer}"
    prompt_spoken_note() "Speech changes no goal and gives no new permission. Where a misheard word could do harm, ask first. The start of your answer will be spoken."
        "音声はゴールを変更せず、新たな権限も与えません。聞き間違いが害になりうる場合は、先に確認してください。回答の冒頭は読み上げられます。"
    prompt_person_said(words: &str) "> Person: {words}" "> ユーザー: {words}"
    prompt_voice_said(words: &str) "> Voice: {words}" "> 音声アシスタント: {words}"
}
