//! An element that is being read, and that knows what nobody asked it for.

use std::cell::RefCell;

use itertools::Itertools;
use roxmltree::Node;
use serde::Deserialize;

use crate::operation::{Checked, Line, Mistake};

pub struct Element<'d> {
    node: Node<'d, 'd>,
    /// Where each line of the document starts.
    starts: &'d [usize],
    attributes: RefCell<Vec<&'static str>>,
    children: RefCell<Vec<&'static str>>,
    has_text: std::cell::Cell<bool>,
}

impl<'d> Element<'d> {
    /// Reads the node, and then objects to anything in it that `read` did not ask for.
    pub fn read<T>(
        node: Node<'d, 'd>,
        starts: &'d [usize],
        read: impl FnOnce(&Element<'d>) -> Checked<T>,
    ) -> Checked<T> {
        let element = Element {
            node,
            starts,
            attributes: RefCell::default(),
            children: RefCell::default(),
            has_text: false.into(),
        };
        let made = read(&element)?;
        element.finish().map(|()| made)
    }

    fn finish(&self) -> Checked<()> {
        let name = self.name();
        let (attributes, children) = (self.attributes.borrow(), self.children.borrow());
        let choices = |known: &[&str], what: &str| match known {
            [] => format!("take it out: `{name}` has no {what}"),
            known => format!(
                "its {what} are {}",
                known.iter().map(|name| format!("`{name}`")).join(", ")
            ),
        };
        for attribute in self.node.attributes() {
            let is_it = |known: &&str| known.eq_ignore_ascii_case(attribute.name());
            if attribute.namespace().is_none() && !attributes.iter().any(is_it) {
                let cause = format!("`{name}` has no attribute `{}`", attribute.name());
                return Err(Mistake::new(
                    self.line_at(attribute.range().start),
                    cause,
                    choices(&attributes, "attributes"),
                ));
            }
        }
        for child in self.node.children() {
            let tag = child.tag_name().name();
            let text = child.text().filter(|_| child.is_text()).unwrap_or_default();
            let unwanted = if child.is_element() && !children.contains(&tag) {
                format!("`{tag}`")
            } else if !text.trim().is_empty() && !self.has_text.get() {
                format!("the text `{}`", text.trim().escape_debug())
            } else {
                continue;
            };
            let line = self.line_at(child.range().start + text.len() - text.trim_start().len());
            let cause = format!("`{name}` cannot hold {unwanted}");
            return Err(Mistake::new(line, cause, choices(&children, "elements")));
        }
        Ok(())
    }

    pub fn name(&self) -> &'d str {
        self.node.tag_name().name()
    }

    fn line_at(&self, offset: usize) -> Line {
        Line(self.starts.partition_point(|start| *start <= offset))
    }

    pub fn line(&self) -> Line {
        self.line_at(self.node.range().start)
    }

    pub fn mistake(&self, cause: String, help: impl Into<String>) -> Mistake {
        Mistake::new(self.line(), cause, help)
    }

    pub fn optional(&self, name: &'static str) -> Option<String> {
        self.attributes.borrow_mut().push(name);
        let found = self
            .node
            .attributes()
            .find(|found| found.name().eq_ignore_ascii_case(name));
        found.map(|found| found.value().to_owned())
    }

    /// An editor that follows the schema leaves an attribute empty until it is filled in.
    pub fn filled(&self, name: &'static str) -> Option<String> {
        self.optional(name)
            .map(|value| value.trim().to_owned())
            .filter(|value| !value.is_empty())
    }

    pub fn required(&self, name: &'static str) -> Checked<String> {
        self.filled(name).ok_or_else(|| {
            self.mistake(
                format!("`{}` needs a `{name}`", self.name()),
                format!("add `{name}=\"…\"`"),
            )
        })
    }

    fn parsed<T>(
        &self,
        name: &'static str,
        parse: impl FnOnce(&str) -> Result<T, String>,
    ) -> Checked<Option<T>> {
        let read = |text: String| {
            parse(&text).map_err(|help| self.mistake(format!("`{name}` cannot be `{text}`"), help))
        };
        self.filled(name).map(read).transpose()
    }

    pub fn flag(&self, name: &'static str) -> Checked<Option<bool>> {
        self.parsed(name, |text| match &*text.to_lowercase() {
            "y" | "yes" | "true" => Ok(true),
            "n" | "no" | "false" => Ok(false),
            _ => Err("write `y` or `n`".to_owned()),
        })
    }

    pub fn number(&self, name: &'static str) -> Checked<Option<f64>> {
        self.parsed(name, |text| {
            text.parse()
                .ok()
                .filter(|number: &f64| number.is_finite())
                .ok_or("write a number with a point, such as 0.001".to_owned())
        })
    }

    pub fn choice<T: for<'de> Deserialize<'de>>(&self, name: &'static str) -> Checked<Option<T>> {
        self.parsed(name, |text| {
            super::variant(&text.to_lowercase().replace(' ', "_")).map_err(|error| {
                let error = error.to_string();
                let choices = error.split_once("expected ").map(|(_, choices)| choices);
                format!("write {}", choices.unwrap_or(&error))
            })
        })
    }

    /// Line breaks at its ends are layout, and so is the indentation that comes with them.
    pub fn text(&self) -> String {
        self.has_text.set(true);
        let pieces = self.node.children().filter(Node::is_text);
        let text: String = pieces.filter_map(|child| child.text()).collect();
        let bare = text.trim_matches([' ', '\t']);
        if bare.starts_with('\n') || bare.ends_with('\n') {
            text.trim().to_owned()
        } else {
            text
        }
    }

    /// The children of these names, in order.
    pub fn each<T>(
        &self,
        names: &[&'static str],
        mut read: impl FnMut(&Element<'d>) -> Checked<T>,
    ) -> Checked<Vec<T>> {
        self.children.borrow_mut().extend(names);
        let wanted = self
            .node
            .children()
            .filter(|child| child.is_element() && names.contains(&child.tag_name().name()));
        wanted
            .map(|child| Element::read(child, self.starts, &mut read))
            .collect()
    }

    pub fn one<T>(
        &self,
        name: &'static str,
        read: impl Fn(&Element<'d>) -> Checked<T>,
    ) -> Checked<Option<T>> {
        let mut all = self
            .each(&[name], |child| Ok((child.line(), read(child)?)))?
            .into_iter();
        match (all.next(), all.next()) {
            (_, Some((line, _))) => Err(Mistake::new(
                line,
                format!("`{}` has a second `{name}`", self.name()),
                "take one out",
            )),
            (first, None) => Ok(first.map(|(_, made)| made)),
        }
    }

    pub fn texts(&self, name: &'static str) -> Checked<Vec<String>> {
        self.each(&[name], |child| Ok(child.text().trim().to_owned()))
    }
}
