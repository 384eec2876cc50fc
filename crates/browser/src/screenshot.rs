//! Saves a picture of the whole page.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

use anyhow::{Context, Result};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::connection::Connection;
use crate::events::string;

/// The largest width and height of a screenshot, in pixels. A model scales a larger one down until
/// its text cannot be read.
const MAX_PIXELS: f64 = 4000.0;
const MAX_NAME_CHARS: usize = 40;

/// Saves a screenshot of the page as a PNG file in `folder`, and returns its file name and
/// dimensions as text.
pub async fn take(connection: &mut Connection<'_>, folder: &Path, name: &str) -> Result<String> {
    let metrics = connection.call("Page.getLayoutMetrics", json!({})).await?;
    let pixels = |value: &Value| value.as_f64().unwrap_or_default().ceil();
    let page_width = pixels(&metrics["cssContentSize"]["width"]);
    let page_height = pixels(&metrics["cssContentSize"]["height"]);
    let width = page_width.min(MAX_PIXELS);
    let height = page_height.min(MAX_PIXELS);
    // Capturing beyond the viewport resizes the page for a moment, so it is done only if needed.
    let is_beyond_viewport = page_width > pixels(&metrics["cssLayoutViewport"]["clientWidth"])
        || page_height > pixels(&metrics["cssLayoutViewport"]["clientHeight"]);
    let params = json!({
        "format": "png",
        "captureBeyondViewport": is_beyond_viewport,
        "clip": { "x": 0, "y": 0, "width": width, "height": height, "scale": 1 },
    });
    let picture = connection.call("Page.captureScreenshot", params).await?;
    let png = BASE64_STANDARD.decode(string(&picture["data"]))?;
    let file_name = save(&png, folder, &file_stem(name))
        .with_context(|| format!("cannot save a picture in {}", folder.display()))?;

    let mut description = format!("{file_name}, {width}x{height}");
    if page_width > width || page_height > height {
        description += &format!(", cut from {page_width}x{page_height}");
    }
    Ok(description)
}

/// Writes a screenshot to a new PNG file in `folder`, and returns its name. A number is added if
/// the name is taken, because one trial may run `browser` several times.
fn save(png: &[u8], folder: &Path, stem: &str) -> io::Result<String> {
    std::fs::create_dir_all(folder)?;
    let mut name = format!("{stem}.png");
    let mut number = 1;
    loop {
        match File::create_new(folder.join(&name)) {
            Ok(mut file) => return file.write_all(png).map(|()| name),
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => number += 1,
            Err(error) => return Err(error),
        }
        name = format!("{stem}-{number}.png");
    }
}

/// Reduces `name` to letters, digits and hyphens, so that it cannot name another folder.
fn file_stem(name: &str) -> String {
    let words = name.trim_end_matches(".png").split(|character: char| !character.is_alphanumeric());
    let words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
    if words.is_empty() {
        return "screenshot".to_owned();
    }
    words.join("-").chars().take(MAX_NAME_CHARS).collect()
}
