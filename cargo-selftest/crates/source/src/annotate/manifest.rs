//! Adds whole lines to a manifest, and takes them out again.
//!
//! The parser only says where. Writing the document back would change its line endings.

use std::ops::Range;

use toml_edit::{Document, Item, Table, TomlError, Value};

use super::text::{Blank, indentation, insert_lines, line_end, line_start, remove};

/// Follows each line of ours that does not name `selftest`.
const MARK: &str = " # added by cargo selftest";

#[derive(Clone, Copy)]
pub enum Section {
    Normal,
    Development,
}

pub struct Manifest {
    document: Document<String>,
}

/// A manifest whose layout leaves no place for a line.
#[derive(Debug)]
pub struct NoPlace(pub String);

type Edited = Result<(), NoPlace>;

/// The place of a table's header, if it has one.
fn header(table: &Table) -> Option<Range<usize>> {
    table
        .span()
        .filter(|_| !table.is_implicit() && !table.is_dotted())
}

/// From the start of a key to the end of its value, for each line of an item, in any of TOML's forms.
fn extents(table: &Table, key: &str) -> Vec<Range<usize>> {
    match table.get_key_value(key) {
        Some((key, Item::Value(value))) => Vec::from_iter(
            key.span()
                .zip(value.span())
                .map(|(key, value)| key.start..value.end),
        ),
        Some((_, Item::Table(inner))) if inner.is_dotted() => values(inner),
        _ => Vec::new(),
    }
}

fn values(table: &Table) -> Vec<Range<usize>> {
    table
        .iter()
        .flat_map(|(key, _)| extents(table, key))
        .collect()
}

/// The place of a table, from its header to its last value.
fn whole(table: &Table) -> Option<Range<usize>> {
    let header = header(table)?;
    let ends = values(table).into_iter().map(|value| value.end);
    Some(header.start..ends.fold(header.end, usize::max))
}

impl Manifest {
    pub fn parse(text: String) -> Result<Manifest, TomlError> {
        Document::parse(text).map(|document| Manifest { document })
    }

    pub fn text(&self) -> &str {
        self.document.raw()
    }

    fn edit(&mut self, change: impl FnOnce(&mut String)) -> Edited {
        let mut text = self.text().to_owned();
        change(&mut text);
        *self = Manifest::parse(text).map_err(|error| NoPlace(error.message().to_owned()))?;
        Ok(())
    }

    fn get(&self, table: &str, key: &str) -> Option<&Item> {
        self.document.get(table)?.get(key)
    }

    /// The top-level table with this key and the place of its header, if it has one.
    fn table_with_header(&self, key: &str) -> Option<(&Table, Range<usize>)> {
        let table = self.document.get(key)?.as_table()?;
        Some((table, header(table)?))
    }

    fn section_key(&self, section: Section) -> &'static str {
        let has = |key| self.document.contains_key(key);
        match section {
            Section::Normal => "dependencies",
            Section::Development if has("dev-dependencies") || !has("dev_dependencies") => {
                "dev-dependencies"
            }
            Section::Development => "dev_dependencies",
        }
    }

    pub fn has_dependency(&self, section: Section, name: &str) -> bool {
        self.get(self.section_key(section), name).is_some()
    }

    /// `value` is the TOML after the `=`.
    pub fn add_dependency(&mut self, section: Section, name: &str, value: &str) -> Edited {
        let mark = if name == "selftest" { "" } else { MARK };
        let line = format!("{name} = {value}{mark}");
        self.add_line(self.section_key(section), name, &line)
    }

    /// Adds the line in alphabetical order if the table is in that order, and else at its end.
    fn add_line(&mut self, table_key: &str, key: &str, line: &str) -> Edited {
        let Some((table, header)) = self.table_with_header(table_key) else {
            return self.append(&[&format!("[{table_key}]{MARK}"), line]);
        };
        let keys: Vec<&str> = table
            .iter()
            .map(|(key, _)| key)
            .filter(|key| !extents(table, key).is_empty())
            .collect();
        let earlier = keys
            .iter()
            .filter(|other| !keys.is_sorted() || **other < key);
        let previous = earlier
            .flat_map(|key| extents(table, key))
            .max_by_key(|extent| extent.end)
            .unwrap_or(header);
        let line = format!("{}{line}", indentation(self.text(), previous.start));
        self.edit(|text| insert_lines(text, line_end(text, previous.end), &[&line]))
    }

    fn append(&mut self, lines: &[&str]) -> Edited {
        self.edit(|text| insert_lines(text, text.len(), &[&[""], lines].concat()))
    }

    /// The resolver that this root manifest names.
    pub fn resolver(&self) -> Option<&str> {
        self.get("workspace", "resolver")
            .or(self.get("package", "resolver"))?
            .as_str()
    }

    pub fn add_resolver(&mut self) -> Edited {
        let has_header = |key| self.table_with_header(key).is_some();
        let table = if has_header("workspace") || !has_header("package") {
            "workspace"
        } else {
            "package"
        };
        self.add_line(table, "resolver", &format!("resolver = \"2\"{MARK}"))
    }

    fn tests(&self) -> impl Iterator<Item = &Table> {
        let tests = self.document.get("test").and_then(Item::as_array_of_tables);
        tests.into_iter().flatten()
    }

    fn test(&self, name: &str) -> Option<&Table> {
        self.tests()
            .find(|test| test.get("name").and_then(Item::as_str) == Some(name))
    }

    /// Declares `tests/selftest.rs`, unless cargo will find it by itself.
    pub fn add_suite_target(&mut self, is_2015: bool) -> Edited {
        // In edition 2015, declaring one test turns off the search for others.
        let by_default = !(is_2015 && self.document.contains_key("test"));
        let is_discovered = self
            .get("package", "autotests")
            .and_then(Item::as_bool)
            .unwrap_or(by_default);
        if is_discovered || self.test("selftest").is_some() {
            return Ok(());
        }
        self.append(&[
            "[[test]]",
            "name = \"selftest\"",
            "path = \"tests/selftest.rs\"",
        ])
    }

    pub fn remove_suite_target(&mut self) -> Edited {
        self.remove_lines(self.test("selftest").and_then(whole), Blank::Take)
    }

    /// Declares a test that has a `main` of its own.
    pub fn add_runner(&mut self, name: &str, path: &str, is_2015: bool) -> Edited {
        if self.test(name).is_some() {
            return Ok(());
        }
        // In edition 2015, declaring the first test would turn off the search for the others.
        if is_2015 && self.tests().next().is_none() && self.get("package", "autotests").is_none() {
            self.add_line("package", "autotests", &format!("autotests = true{MARK}"))?;
        }
        let (name, path) = (format!("name = {name:?}"), format!("path = {path:?}"));
        self.append(&["[[test]]", &name, &path, "harness = false"])
    }

    pub fn remove_runner(&mut self, name: &str) -> Edited {
        self.remove_lines(self.test(name).and_then(whole), Blank::Take)?;
        let has_others = self.tests().next().is_some();
        self.remove_marked("package", "autotests", has_others)
    }

    /// Removes the dependency on `selftest` and its settings, from the package or the workspace.
    pub fn remove_selftest(&mut self, from_workspace: bool) -> Edited {
        if from_workspace {
            self.remove_key(&["workspace", "dependencies"], "selftest")?;
            return self.remove_key(&["workspace", "metadata"], "selftest");
        }
        self.remove_dependency()?;
        self.remove_from_features()?;
        self.remove_key(&["package", "metadata"], "selftest")
    }

    /// Cargo refuses a feature that names a dependency which is gone. The feature stays, since code may test it.
    fn remove_from_features(&mut self) -> Edited {
        let is_ours = |value: &&Value| {
            let name = value
                .as_str()
                .and_then(|text| text.split(['/', '?']).next());
            matches!(name, Some("selftest" | "dep:selftest"))
        };
        loop {
            let features = self.document.get("features").and_then(Item::as_table_like);
            let lists = features
                .iter()
                .flat_map(|table| table.iter())
                .filter_map(|(_, list)| list.as_array());
            let Some(value) = lists.flatten().find(is_ours).and_then(Value::span) else {
                return Ok(());
            };
            self.remove_member(value)?;
        }
    }

    /// Takes the value at this place out of its array.
    fn remove_member(&mut self, value: Range<usize>) -> Edited {
        self.edit(|text| {
            let before = text[..value.start].trim_end();
            let after = text[value.end..].trim_start();
            let range = match (after.starts_with(','), before.strip_suffix(',')) {
                (true, _) => value.start..text.len() - after.len() + 1,
                (_, Some(kept)) => kept.len()..value.end,
                _ => value,
            };
            remove(text, range, Blank::Keep);
        })
    }

    fn excluded(&self, directory: &str) -> Option<&Value> {
        let mut all = self.get("workspace", "exclude")?.as_array()?.iter();
        all.find(|value| value.as_str() == Some(directory))
    }

    /// Keeps the packages in the directory from becoming members, if this is the root of a workspace.
    pub fn exclude(&mut self, directory: &str) -> Edited {
        if !self.document.contains_key("workspace") || self.excluded(directory).is_some() {
            return Ok(());
        }
        let Some(list) = self.get("workspace", "exclude").and_then(Item::as_array) else {
            let line = format!("exclude = [{directory:?}]{MARK}");
            return self.add_line("workspace", "exclude", &line);
        };
        let (at, separator) = match list.iter().next().and_then(Value::span) {
            Some(first) => (first.start, ", "),
            None => (list.span().unwrap_or_default().start + 1, ""),
        };
        self.edit(|text| text.insert_str(at, &format!("{directory:?}{separator}")))
    }

    pub fn remove_exclusion(&mut self, directory: &str) -> Edited {
        if let Some(value) = self.excluded(directory).and_then(Value::span) {
            self.remove_member(value)?;
        }
        let list = self.get("workspace", "exclude").and_then(Item::as_array);
        let is_used = list.is_some_and(|list| !list.is_empty());
        self.remove_marked("workspace", "exclude", is_used)
    }

    pub fn has_our_serde_json(&self) -> bool {
        let value = self.get(self.section_key(Section::Development), "serde_json");
        value
            .and_then(Item::span)
            .is_some_and(|value| self.mark_after(value.end).is_some())
    }

    pub fn remove_dependency(&mut self) -> Edited {
        for section in [Section::Normal, Section::Development] {
            self.remove_key(&[self.section_key(section)], "selftest")?;
        }
        Ok(())
    }

    /// Removes `serde_json` if we added it. If it is to be kept, it becomes the user's.
    pub fn remove_serde_json(&mut self, keep: bool) -> Edited {
        self.remove_marked(self.section_key(Section::Development), "serde_json", keep)
    }

    /// Removes a dev-dependency if we added it.
    pub fn remove_our_dev_dependency(&mut self, name: &str) -> Edited {
        self.remove_marked(self.section_key(Section::Development), name, false)
    }

    pub fn remove_resolver(&mut self) -> Edited {
        self.remove_marked("workspace", "resolver", false)?;
        self.remove_marked("package", "resolver", false)
    }

    /// Removes the headers that we added. One that has got other lines since becomes the user's.
    pub fn remove_headers(&mut self) -> Edited {
        for key in [
            "dev-dependencies",
            "dev_dependencies",
            "dependencies",
            "workspace",
        ] {
            if let Some((table, header)) = self.table_with_header(key)
                && let Some(mark) = self.mark_after(header.end)
            {
                let (range, blank) = match values(table).is_empty() {
                    true => (header.start..mark.end, Blank::Take),
                    false => (mark, Blank::Keep),
                };
                self.edit(|text| remove(text, range, blank))?;
            }
        }
        Ok(())
    }

    fn mark_after(&self, at: usize) -> Option<Range<usize>> {
        let mark = MARK.trim_start();
        let start = at + self.text()[at..line_end(self.text(), at)].find(mark)?;
        Some(start..start + mark.len())
    }

    fn remove_marked(&mut self, table: &str, key: &str, keep: bool) -> Edited {
        let value = self.get(table, key).and_then(Item::span);
        match value.and_then(|value| self.mark_after(value.end)) {
            Some(mark) if keep => self.edit(|text| remove(text, mark, Blank::Keep)),
            Some(_) => self.remove_key(&[table], key),
            None => Ok(()),
        }
    }

    fn remove_key(&mut self, tables: &[&str], key: &str) -> Edited {
        // One piece at a time, since each removal moves the others.
        loop {
            let root = self.document.as_table();
            let table = tables
                .iter()
                .try_fold(root, |table, key| table.get(key)?.as_table());
            let Some(table) = table else { return Ok(()) };
            let own = table.get(key).and_then(Item::as_table);
            let sections = own.into_iter().flat_map(|own| {
                own.iter()
                    .filter_map(|(_, item)| item.as_table())
                    .chain([own])
            });
            let section = sections.filter_map(whole).next();
            match (extents(table, key).pop(), section) {
                (Some(line), _) => self.remove_lines(Some(line), Blank::Keep)?,
                (None, Some(section)) => self.remove_lines(Some(section), Blank::Take)?,
                (None, None) => return Ok(()),
            }
        }
    }

    /// Removes whole lines, with what else is on the first and the last: the rest of a dotted key,
    /// and a comment.
    fn remove_lines(&mut self, extent: Option<Range<usize>>, blank: Blank) -> Edited {
        let Some(extent) = extent else { return Ok(()) };
        self.edit(|text| {
            let end = text[..line_end(text, extent.end)].trim_end().len();
            remove(text, line_start(text, extent.start)..end, blank);
        })
    }
}
