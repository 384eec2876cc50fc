//! Gives `claude -p` pictures beside the packet.

use std::{fs, io};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;

use crate::pictures::Picture;
use crate::process::Program;

/// Only a message in JSON can hold them.
pub fn attach(program: Program, pictures: &[Picture]) -> io::Result<Program> {
    if pictures.is_empty() {
        return Ok(program);
    }
    let mut content = Vec::new();
    for Picture { file, format, .. } in pictures {
        let (kind, data) = (format!("image/{format}"), BASE64_STANDARD.encode(fs::read(file)?));
        let source = json!({"type": "base64", "media_type": kind, "data": data});
        content.push(json!({"type": "image", "source": source}));
    }
    Ok(program.args(["--input-format", "stream-json"]).map_input(|packet| {
        content.push(json!({"type": "text", "text": packet}));
        format!("{}\n", json!({"type": "user", "message": {"role": "user", "content": content}}))
    }))
}
