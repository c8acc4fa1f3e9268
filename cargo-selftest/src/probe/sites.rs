//! From the probe's blocks and addresses to places in the crate's source.
//!
//! A generic function is compiled where it is used, next to the standard library's generic code.
//! Debug info tells the two apart, and lets the instances of one function count as one.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use addr2line::Loader;
use fnv::FnvHashMap;

use super::run::SiteId;
use super::wire::Interpreter;
use crate::exit::{Error, Result};
use crate::index::Role;
use crate::subject::Subject;
use crate::ty::Ty;

/// File, line and column.
type Place = (PathBuf, u32, u32);

#[derive(PartialEq, Eq, Hash)]
enum Site {
    /// Instances with as many blocks have the same control flow.
    Edge {
        function: Place,
        blocks: u32,
        block: u32,
    },
    Comparison(Place),
}

/// The sites met so far, in any build.
#[derive(Default)]
pub struct Sites {
    ids: HashMap<Site, SiteId>,
    /// For each, the function that it is in.
    functions: Vec<Option<usize>>,
    files: HashMap<String, Option<PathBuf>>,
    types: HashMap<String, Ty>,
}

/// One build of the probe.
pub struct Image {
    debug_info: Loader,
    /// The first block of each function, with the function's address.
    functions: Vec<(u32, u32)>,
    /// The address of each block.
    blocks: Vec<u32>,
    edges: FnvHashMap<u32, Option<SiteId>>,
    comparisons: FnvHashMap<u32, Option<SiteId>>,
}

/// A block of one of the crate's functions.
pub struct Block {
    pub site: SiteId,
    /// By its position in the index.
    pub function: usize,
    /// The line and column of the function or closure that it is in, and the site of that one's first block.
    pub body: ((u32, u32), SiteId),
    pub lines: Vec<usize>,
}

impl Image {
    /// `blocks` has each block's address, doubled, and one more if it is the first of its function.
    pub fn new(program: &Path, blocks: Vec<u32>) -> Result<Image> {
        Ok(Image {
            debug_info: Loader::new(program)
                .map_err(Error::file("read the debug info of", program))?,
            blocks: blocks.iter().map(|entry| entry >> 1).collect(),
            functions: (0..)
                .zip(blocks)
                .filter(|(_, entry)| entry & 1 == 1)
                .map(|(block, entry)| (block, entry >> 1))
                .collect(),
            edges: FnvHashMap::default(),
            comparisons: FnvHashMap::default(),
        })
    }
}

impl Sites {
    pub fn function(&self, site: SiteId) -> Option<usize> {
        *self.functions.get(site as usize)?
    }
}

pub struct Locator<'a> {
    pub subject: &'a Subject,
    pub sites: &'a mut Sites,
    pub image: Option<&'a mut Image>,
    pub local_paths: [&'a str; 2],
    pub world: usize,
}

impl Locator<'_> {
    /// Where the address is, if the function that holds it is the crate's.
    fn place(&mut self, address: u32) -> Option<Place> {
        let debug_info = &self.image.as_ref()?.debug_info;
        let mut frames = debug_info
            .find_frames(debug_info.relative_address_base() + u64::from(address))
            .ok()?;
        let outermost = std::iter::from_fn(|| frames.next().ok()?)
            .last()?
            .location?;
        let modules = &self.subject.index.modules;
        let file = self
            .sites
            .files
            .entry(outermost.file?.to_owned())
            .or_insert_with_key(|name| {
                let real = Path::new(name).canonicalize().ok()?;
                modules
                    .values()
                    .map(|module| &module.file)
                    .find(|file| file.canonicalize().is_ok_and(|file| file == real))
                    .cloned()
            });
        Some((
            file.clone()?,
            outermost.line?,
            outermost.column.unwrap_or(0),
        ))
    }

    /// `None` in an external function, of which a case runs only the hooks.
    fn intern(&mut self, site: Site) -> Option<SiteId> {
        let Sites { ids, functions, .. } = &mut *self.sites;
        let id = *ids.entry(site).or_insert_with_key(|site| {
            let (Site::Edge {
                function: (file, line, _),
                ..
            }
            | Site::Comparison((file, line, _))) = site;
            let before = self
                .subject
                .index
                .functions
                .iter()
                .enumerate()
                .filter(|(_, function)| {
                    function.file == *file
                        && (function.line..=function.last_line).contains(&(*line as usize))
                });
            functions.push(
                before
                    .max_by_key(|(_, function)| function.line)
                    .map(|(position, _)| position),
            );
            functions.len() as SiteId - 1
        });
        let function =
            functions[id as usize].map(|function| &self.subject.index.functions[function]);
        function
            .is_none_or(|function| function.role != Role::External)
            .then_some(id)
    }

    /// All the blocks in this build, whether they ran or not.
    pub fn blocks(&mut self) -> Vec<Block> {
        let Some(image) = &self.image else {
            return Vec::new();
        };
        let (functions, mut found) = (image.functions.clone(), Vec::new());
        let mut starts = image.blocks.clone();
        starts.sort_unstable();
        let ends = functions
            .iter()
            .skip(1)
            .map(|(first, _)| *first)
            .chain([starts.len() as u32]);
        for (&(first, address), end) in functions.iter().zip(ends) {
            if let (Some((_, line, column)), Some(entry)) = (self.place(address), self.edge(first))
            {
                found.extend(
                    (first..end)
                        .filter_map(|block| self.block(block, ((line, column), entry), &starts)),
                );
            }
        }
        found
    }

    /// A block reaches up to the next of `starts`.
    fn block(&mut self, block: u32, body: ((u32, u32), SiteId), starts: &[u32]) -> Option<Block> {
        let site = self.edge(block)?;
        let (function, image) = (self.sites.function(site)?, self.image.as_ref()?);
        let start = image.blocks[block as usize];
        let end = *starts.get(starts.partition_point(|other| *other <= start))?;
        let [start, end] =
            [start, end].map(|offset| image.debug_info.relative_address_base() + u64::from(offset));
        let own_file = self.subject.index.functions[function].file.file_name();
        let rows = image
            .debug_info
            .find_location_range(start, end)
            .ok()?
            .map(|(_, _, location)| location);
        let own = rows.filter(|location| {
            location
                .file
                .is_some_and(|file| Path::new(file).file_name() == own_file)
        });
        Some(Block {
            site,
            function,
            body,
            lines: own
                .filter_map(|location| Some(location.line? as usize))
                .collect(),
        })
    }

    fn find_edge(&mut self, block: u32) -> Option<SiteId> {
        let image = self.image.as_ref()?;
        let next = image
            .functions
            .partition_point(|&(first, _)| first <= block);
        let (first, address) = *image.functions.get(next.checked_sub(1)?)?;
        let end = image
            .functions
            .get(next)
            .map_or(image.blocks.len() as u32, |&(first, _)| first);
        let function = self.place(address)?;
        self.intern(Site::Edge {
            function,
            blocks: end - first,
            block: block - first,
        })
    }
}

impl Interpreter for Locator<'_> {
    fn ty(&mut self, type_name: &str) -> Ty {
        self.sites
            .types
            .entry(type_name.to_owned())
            .or_insert_with(|| self.subject.canonical(type_name))
            .clone()
    }

    fn text(&self, text: &str) -> String {
        let telling = self
            .local_paths
            .iter()
            .filter(|path| path.matches('/').count() > 1);
        telling.fold(text.to_owned(), |text, path| {
            text.replace(path, ["…", "~", "."][self.world % 3])
        })
    }

    fn edge(&mut self, block: u32) -> Option<SiteId> {
        if let Some(&known) = self.image.as_ref()?.edges.get(&block) {
            return known;
        }
        let site = self.find_edge(block);
        self.image.as_mut()?.edges.insert(block, site);
        site
    }

    fn comparison(&mut self, address: u32) -> Option<SiteId> {
        if let Some(&known) = self.image.as_ref()?.comparisons.get(&address) {
            return known;
        }
        // It is a return address, so the call is just before it.
        let site = self
            .place(address.saturating_sub(1))
            .and_then(|place| self.intern(Site::Comparison(place)));
        self.image.as_mut()?.comparisons.insert(address, site);
        site
    }
}
