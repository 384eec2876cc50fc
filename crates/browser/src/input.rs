//! Sends mouse and keyboard input, which the page cannot tell from a person's.

use anyhow::{Context, Result, bail};
use chromiumoxide::keys::{KeyDefinition, USKEYBOARD_LAYOUT};
use serde_json::json;

use crate::connection::Connection;

// The bits of the protocol's `modifiers` field.
const ALT: u8 = 1;
const CONTROL: u8 = 2;
const META: u8 = 4;
const SHIFT: u8 = 8;

/// The length of the longest text that is typed key by key. A longer one is inserted at once.
const MAX_TYPED_BYTES: usize = 100;

/// A keyboard key, with the modifiers that are held while it is pressed.
#[derive(Debug, PartialEq)]
pub struct KeyPress {
    key: &'static str,
    code: &'static str,
    key_code: i64,
    modifiers: u8,
}

impl KeyPress {
    /// Parses the name of a key press, such as `Enter`, `a` or `Shift+Tab`.
    pub fn parse(mut name: &str) -> Result<Self> {
        let mut modifiers = 0;
        while let Some((modifier, rest)) = name.split_once('+').filter(|_| name != "+") {
            modifiers |= match modifier.to_ascii_lowercase().as_str() {
                "alt" => ALT,
                "control" | "ctrl" => CONTROL,
                "meta" | "cmd" => META,
                "shift" => SHIFT,
                _ => bail!("unknown modifier `{modifier}`. Use Control, Shift, Alt or Meta"),
            };
            name = rest;
        }
        let has_name = |definition: &&KeyDefinition| match name.len() {
            1 => definition.key == name,
            _ => [definition.key, definition.code].iter().any(|own| own.eq_ignore_ascii_case(name)),
        };
        // Many keys are also on the number pad, and a page that reads `code` expects the main one.
        let matches = USKEYBOARD_LAYOUT.iter().filter(has_name);
        let definition = matches.min_by_key(|definition| definition.code.starts_with("Numpad"));
        let &KeyDefinition { key, code, key_code, .. } = definition.with_context(|| {
            format!("unknown key `{name}`. Use a name such as Enter, Escape, ArrowUp or Control+a")
        })?;
        Ok(Self { key, code, key_code, modifiers })
    }

    /// Returns the text that this key press types, which may be empty.
    fn text(&self) -> &str {
        match self.key {
            _ if self.modifiers & !SHIFT != 0 => "",
            "Enter" => "\r",
            character if character.len() == 1 => character,
            _ => "",
        }
    }
}

pub async fn press(connection: &mut Connection<'_>, press: &KeyPress) -> Result<()> {
    for (kind, text) in [("keyDown", press.text()), ("keyUp", "")] {
        let event = json!({
            "type": kind,
            "text": text,
            "key": press.key,
            "code": press.code,
            "windowsVirtualKeyCode": press.key_code,
            "modifiers": press.modifiers,
        });
        connection.call("Input.dispatchKeyEvent", event).await?;
    }
    Ok(())
}

/// Types `text` in place of the selection. Text that has no keys, such as Japanese, is inserted as
/// an input method would insert it.
pub async fn type_text(connection: &mut Connection<'_>, text: &str) -> Result<()> {
    if text.is_empty() {
        return press(connection, &KeyPress::parse("Backspace")?).await;
    }
    let keys: Result<Vec<_>> = text.chars().map(|key| KeyPress::parse(&key.to_string())).collect();
    match keys {
        Ok(keys) if text.len() <= MAX_TYPED_BYTES => {
            for key in &keys {
                press(connection, key).await?;
            }
        }
        _ => {
            connection.call("Input.insertText", json!({ "text": text })).await?;
        }
    }
    Ok(())
}

/// Moves the mouse to a point of the viewport, and clicks `count` times there.
pub async fn move_and_click(
    connection: &mut Connection<'_>,
    (x, y): (f64, f64),
    count: u8,
) -> Result<()> {
    let movement = json!({ "type": "mouseMoved", "x": x, "y": y });
    connection.call("Input.dispatchMouseEvent", movement).await?;
    for number in 1..=count {
        for kind in ["mousePressed", "mouseReleased"] {
            let event =
                json!({ "type": kind, "x": x, "y": y, "button": "left", "clickCount": number });
            connection.call("Input.dispatchMouseEvent", event).await?;
        }
    }
    Ok(())
}
