//! Moves a stored run from `/example`, where the fixtures were made, into a sandbox.
//!
//! This file spells out the old formats itself, so that it keeps working when judgectl's change.

use std::fs;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use judgectl_testkit::Sandbox;
use regex::Regex;
use sha2::{Digest, Sha256};

const OLD_ROOT: &str = "/example";

/// Points the run at the sandbox's folders, at a session in it, and at no process.
pub fn relocate(sandbox: &Sandbox, run: &Path, session: &str) {
    let root = sandbox.root().to_str().unwrap();
    let renamed = relocate_attachments(&run.join("attachments"), root);
    relocate_ledger(&run.join("ledger.jsonl"), root, session, &renamed);
    relocate_snapshots(&run.join("snapshots"), root);

    let store_of = |folder: &Path| run.join(format!("snapshots-{}", folder_name(folder)));
    let old_store = store_of(&Path::new(OLD_ROOT).join("library"));
    if old_store.exists() {
        relocate_snapshots(&old_store, root);
        fs::rename(old_store, store_of(&sandbox.root().join("library"))).unwrap();
    }
}

/// Returns the name under which the state of `folder` is filed.
pub fn folder_name(folder: &Path) -> String {
    hash(&[folder.to_str().unwrap()])[..16].to_owned()
}

fn hash(parts: &[&str]) -> String {
    let mut hasher = Sha256::new();
    for part in parts {
        hasher.update((part.len() as u64).to_le_bytes());
        hasher.update(part);
    }
    format!("{:x}", hasher.finalize())
}

/// Returns the old and the new hash of each attachment, which is named by its hash.
fn relocate_attachments(folder: &Path, root: &str) -> Vec<(String, String)> {
    let paths: Vec<PathBuf> = folder.read_dir().unwrap().map(|file| file.unwrap().path()).collect();
    let mut renamed = Vec::new();
    for path in paths {
        let old_text = fs::read_to_string(&path).unwrap();
        let new_text = old_text.replace(OLD_ROOT, root);
        let new_hash = hash(&[&new_text]);
        fs::remove_file(&path).unwrap();
        fs::write(folder.join(format!("{new_hash}.json")), new_text).unwrap();
        renamed.push((hash(&[&old_text]), new_hash));
    }
    renamed
}

/// Rewrites each record, and chains the hashes again.
fn relocate_ledger(
    path: &Path,
    root: &str,
    session: &str,
    renamed_attachments: &[(String, String)],
) {
    let line_format = Regex::new(r#"^\{"version":(\d+),"hash":"\w+","record":(.*)\}$"#).unwrap();
    let old_host = Regex::new(r#""session":"[\w-]+","pid":\d+"#).unwrap();
    let new_host = format!(r#""session":"{session}","pid":99999999"#);
    let mut ledger = String::new();
    let mut head = String::new();
    for line in fs::read_to_string(path).unwrap().lines() {
        let (_, [version, record]) = line_format.captures(line).unwrap().extract();
        let mut record = old_host.replace(record, &new_host).replace(OLD_ROOT, root);
        for (old_hash, new_hash) in renamed_attachments {
            record = record.replace(old_hash, new_hash);
        }
        head = hash(&[&head, &record]);
        ledger += &format!("{{\"version\":{version},\"hash\":\"{head}\",\"record\":{record}}}\n");
    }
    fs::write(path, ledger).unwrap();
}

fn relocate_snapshots(store: &Path, root: &str) {
    let alternates = store.join("borrowed/info/alternates");
    if let Ok(text) = fs::read_to_string(&alternates) {
        fs::write(alternates, text.replace(OLD_ROOT, root)).unwrap();
    }

    let mut manifest = fs::read(store.join("manifest")).unwrap();
    let is_version_1 = manifest.starts_with(b"judgectl manifest 1");
    let encode = if is_version_1 { with_fixed_length } else { with_varint_length };
    for path in ["workspace", "workspace/.git/index"] {
        let old_field = encode(&format!("{OLD_ROOT}/{path}"));
        manifest = manifest.replace(old_field, encode(&format!("{root}/{path}")));
    }
    fs::write(store.join("manifest"), manifest).unwrap();

    // Git keeps no empty folder, so the fixtures lack this one.
    fs::create_dir(store.join("refs")).unwrap();
}

/// Encodes a string as manifest 1 does.
fn with_fixed_length(text: &str) -> Vec<u8> {
    [&(text.len() as u64).to_le_bytes(), text.as_bytes()].concat()
}

/// Encodes a string as manifest 2 does.
fn with_varint_length(text: &str) -> Vec<u8> {
    let mut bytes = Vec::new();
    let mut length = text.len();
    while length >= 0x80 {
        bytes.push(length as u8 | 0x80);
        length >>= 7;
    }
    bytes.push(length as u8);
    bytes.extend(text.as_bytes());
    bytes
}
