//! The rules of ARCHITECTURE.md that the compiler does not check.

use std::path::{Path, PathBuf};

const CRATE: &str = env!("CARGO_MANIFEST_DIR");

fn rust_files(path: &Path) -> Vec<PathBuf> {
    if path.is_dir() {
        let entries = path.read_dir().unwrap();
        return entries
            .flat_map(|entry| rust_files(&entry.unwrap().path()))
            .collect();
    }
    Vec::from_iter(
        path.extension()
            .filter(|&ending| ending == "rs")
            .map(|_| path.into()),
    )
}

fn read(path: &Path) -> String {
    std::fs::read_to_string(path).unwrap()
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_')
}

/// The library's modules, in the order in which lib.rs lists them.
fn layers() -> Vec<String> {
    let root = read(&Path::new(CRATE).join("src/lib.rs"));
    let declared = root.lines().filter_map(|line| {
        line.trim_start_matches("pub ")
            .strip_prefix("mod ")?
            .strip_suffix(';')
    });
    declared.map(String::from).collect()
}

/// What a file imports from outside its layer: the first word of each path from the crate's root.
/// `depth` is the number of `super`s that would reach that root.
fn imports(text: &str, depth: usize) -> Vec<String> {
    let code = Vec::from_iter(
        text.lines()
            .filter(|line| !line.trim_start().starts_with("//")),
    )
    .join("\n");
    let code = code.replace(&"super::".repeat(depth), "crate::");
    let paths = code.split("crate::").skip(1);
    paths
        .map(|path| words(path).next().unwrap_or_default().into())
        .collect()
}

#[test]
fn no_module_imports_one_below_it() {
    let layers = layers();
    assert!(layers.len() > 10, "{layers:?}");
    let sources = Path::new(CRATE).join("src");
    for file in rust_files(&sources)
        .iter()
        .filter(|file| !file.ends_with("lib.rs"))
    {
        let relative = file.strip_prefix(&sources).unwrap().with_extension("");
        let layer = relative.iter().next().unwrap();
        let rank = layers.iter().position(|own| layer == own.as_str()).unwrap();
        let depth = relative.iter().filter(|&part| part != "mod").count();
        let text = read(file);
        // A test module at the end of a file reaches its file by `super`.
        let product = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
        for import in imports(product, depth) {
            // Paths must name their layer. A name that the root only re-exports would hide it.
            assert!(
                layers[..=rank].contains(&import),
                "{} imports {import:?}",
                relative.display()
            );
        }
    }
}

#[test]
fn imports_are_found_in_every_form() {
    let text = "use crate::model::Model;\n// crate::file\nlet x = crate::Config::default();\nuse super::super::api;\nuse crate::{a, b};";
    assert_eq!(imports(text, 2), ["model", "Config", "api", ""]);
}

#[test]
fn few_files_outside_options_name_the_config() {
    let mut files = rust_files(&Path::new(CRATE).join("src"));
    files.retain(|file| !file.starts_with(Path::new(CRATE).join("src/options")));
    files.retain(|file| words(&read(file)).any(|word| word == "Config"));
    assert!((1..=7).contains(&files.len()), "{files:?}");
}

#[test]
fn the_public_crates_hide_few_items() {
    let crates = [
        "resdag",
        "resdag-core",
        "resdag-faer",
        "resdag-blas",
        "resdag-table",
        "resdag-cli",
    ];
    let files = crates
        .map(|name| rust_files(&Path::new(CRATE).join("..").join(name).join("src")))
        .concat();
    let hidden: usize = files
        .iter()
        .map(|file| read(file).matches("#[doc(hidden)]").count())
        .sum();
    assert!(
        files.len() > 100 && hidden <= 10,
        "{hidden} items in {} files",
        files.len()
    );
}
