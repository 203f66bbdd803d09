//! Embeds every file of `catalogue/`, so that adding a product needs no Rust. They are embedded as
//! JSON, since parsing them as YAML would add a hundredth of a second to every command.

#[allow(dead_code, reason = "only the parser is needed")]
#[path = "src/objects/documents/mod.rs"]
mod documents;

use std::error::Error;
use std::path::PathBuf;
use std::{env, fs};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=catalogue");
    let mut names = Vec::new();
    for file in fs::read_dir("catalogue")? {
        names.push(file?.file_name().to_string_lossy().into_owned());
    }
    names.retain(|name| {
        !name.starts_with('.') && (name.ends_with(".yaml") || name.ends_with(".yml"))
    });
    names.sort();

    let mut files = String::new();
    for name in names {
        files += &format!("({name:?}, {:?}),", as_json(&name)?);
    }
    let out_dir = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    Ok(fs::write(
        out_dir.join("catalogue_files.rs"),
        format!("&[{files}]"),
    )?)
}

/// Each document stays on the line where it starts, which is the one that an error names.
fn as_json(name: &str) -> Result<String, Box<dyn Error>> {
    let yaml = fs::read(format!("catalogue/{name}"))?;
    let mut lines = Vec::new();
    for document in documents::parse(name, &yaml).map_err(|error| error.to_string())? {
        lines.resize(document.line - 1, String::new());
        lines.push(document.value.to_string());
    }
    Ok(lines.join("\n"))
}
