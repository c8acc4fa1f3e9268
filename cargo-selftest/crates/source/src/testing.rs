//! Makes a crate of some text, for the tests of every engine.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use selftest_base::exit::Result;

use crate::index::cfg::Cfg;
use crate::index::tree::{OWN, Root, Tree};

/// The crate `shop`, from text in which a line `//- path` starts a file. The first file is the
/// root: a binary if it is `main.rs`, of edition 2015 if it is `old.rs`. `money.rs` is a path dependency.
pub fn tree_of(source: &str, cfg: Cfg) -> Result<Tree> {
    let source = if source.starts_with("//- ") {
        source.to_owned()
    } else {
        format!("//- lib.rs\n{source}")
    };
    let files: Vec<(&str, &str)> = source
        .split("//- ")
        .filter_map(|file| file.split_once('\n'))
        .collect();
    let texts: BTreeMap<PathBuf, &str> = files
        .iter()
        .map(|(path, text)| (path.into(), *text))
        .collect();
    let root = |prefix: &str, name: &str, file: &str| Root {
        prefix: prefix.to_owned(),
        crate_name: name.to_owned(),
        file: file.into(),
        is_binary: file == "main.rs",
        is_2015: file == "old.rs",
        is_mirrored: false,
        cfg: cfg.clone(),
        dependencies: ["anyhow", "money", "serde", "sqlx"]
            .map(str::to_owned)
            .into(),
    };
    let mut roots = vec![root(OWN, "shop", files[0].0)];
    if texts.contains_key(Path::new("money.rs")) {
        roots.push(root("money", "money_types", "money.rs"));
    }
    Tree::load(roots, &|path| {
        Ok(texts.get(path).ok_or(ErrorKind::NotFound)?.to_string())
    })
}
