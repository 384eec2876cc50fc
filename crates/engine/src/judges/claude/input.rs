//! Builds the input of `claude -p`: one message with the pictures and the packet.

use std::{fs, io};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::judges::pictures::Picture;

pub fn images(pictures: &[Picture]) -> io::Result<Vec<Value>> {
    let image = |Picture { file, format, .. }: &Picture| {
        let kind = format!("image/{format}");
        let data = BASE64_STANDARD.encode(fs::read(file)?);
        let source = json!({"type": "base64", "media_type": kind, "data": data});
        Ok(json!({"type": "image", "source": source}))
    };
    pictures.iter().map(image).collect()
}

pub fn message(images: &[Value], text: &str) -> String {
    let content = [images, &[json!({"type": "text", "text": text})]].concat();
    format!("{}\n", json!({"type": "user", "message": {"role": "user", "content": content}}))
}
