//! From the probe's blocks and addresses to places in the crate's source.
//!
//! A generic function is compiled where it is used, next to the standard library's generic code.
//! Debug info tells the two apart, and lets the instances of one function count as one.

use std::collections::HashMap;
use std::ops::Range;
use std::path::{Path, PathBuf};

use fnv::FnvHashMap;
use selftest_base::ty::Ty;
use selftest_cases::executor::{Origin, SiteId};
use selftest_cases::subject::Subject;
use selftest_source::index::Role;

use super::image::Image;
use super::wire::Passed;

/// File, line and column.
type Place = (PathBuf, u32, u32);

#[derive(PartialEq, Eq, Hash)]
enum Site {
    /// Instances with as many blocks have the same control flow.
    Edge {
        body: Place,
        blocks: u32,
        block: u32,
    },
    Comparison(Place),
}

/// The sites met so far, in any build.
#[derive(Default)]
pub struct Sites {
    ids: HashMap<Site, SiteId>,
    /// For each site, the function that it is in, and whether it has code that is written there.
    origins: Vec<(Option<usize>, bool)>,
    files: HashMap<String, Option<PathBuf>>,
    types: HashMap<String, Ty>,
    /// How many switches the last case passed that was asked, and which.
    pub passed: (usize, Vec<Passed>),
}

/// One build of the probe, with what has been looked up in it.
pub struct BlockMap {
    image: Image,
    out_dir: Option<PathBuf>,
    /// The place of each function or closure, by its first block.
    bodies: FnvHashMap<u32, Option<Place>>,
    edges: FnvHashMap<u32, Option<SiteId>>,
    comparisons: FnvHashMap<u32, Option<SiteId>>,
    origins: FnvHashMap<u32, Option<Origin>>,
}

/// A block of one of the crate's functions.
pub struct Block {
    pub site: SiteId,
    /// The function's position in the index.
    pub function: usize,
    /// The line and column of the function or closure that it is in, and the site of that one's first block.
    pub body: ((u32, u32), SiteId),
    pub lines: Vec<usize>,
}

impl BlockMap {
    pub fn new(image: Image, out_dir: Option<PathBuf>) -> BlockMap {
        BlockMap {
            image,
            out_dir,
            bodies: FnvHashMap::default(),
            edges: FnvHashMap::default(),
            comparisons: FnvHashMap::default(),
            origins: FnvHashMap::default(),
        }
    }
}

impl Sites {
    pub fn function(&self, site: SiteId) -> Option<usize> {
        self.origins.get(site as usize)?.0
    }

    /// Whether the site has code that the user wrote, and not only what a macro adds or the drops at a
    /// function's end.
    pub fn is_written(&self, site: SiteId) -> bool {
        self.origins[site as usize].1
    }
}

pub struct Locator<'a> {
    pub subject: &'a Subject,
    pub sites: &'a mut Sites,
    pub block_map: Option<&'a mut BlockMap>,
    /// Texts of this machine, which are made to differ between the environments.
    pub local_texts: &'a [String],
    pub environment: usize,
}

impl Locator<'_> {
    /// Where the address is, if the function that holds it is the crate's.
    fn place(&mut self, address: u32) -> Option<Place> {
        let BlockMap { image, out_dir, .. } = self.block_map.as_deref()?;
        let outermost = image.location(address)?;
        let files = &self.subject.index.files;
        let file = self
            .sites
            .files
            .entry(outermost.file?.to_owned())
            .or_insert_with_key(|name| {
                // What a build script writes has another directory in each kind of build.
                if let Some(Ok(written)) = out_dir
                    .as_ref()
                    .map(|out| Path::new(name).strip_prefix(out))
                {
                    return Some(written.to_owned());
                }
                let real = Path::new(name).canonicalize().ok()?;
                let mut files = files.iter();
                files
                    .find(|file| file.canonicalize().is_ok_and(|file| file == real))
                    .cloned()
            });
        Some((
            file.clone()?,
            outermost.line?,
            outermost.column.unwrap_or(0),
        ))
    }

    fn places(&mut self, blocks: Range<u32>) -> Vec<Place> {
        let rows = blocks.filter_map(|block| self.block_map.as_ref()?.image.rows(block));
        let addresses = Vec::from_iter(rows.flatten());
        let places = addresses.into_iter().map(|address| self.place(address));
        places.flatten().collect()
    }

    /// The innermost function around a place, by its position in the index.
    fn function_at(&self, (file, line, _): &Place) -> Option<usize> {
        let functions = self.subject.index.functions.iter().enumerate();
        functions
            .filter(|(_, function)| {
                (function.line..=function.last_line).contains(&(*line as usize))
                    && function.file == *file
            })
            .max_by_key(|(_, function)| function.line)
            .map(|(position, _)| position)
    }

    /// Looks `key` up in one of the block map's tables, and calls `find` the first time.
    fn cached<T: Clone>(
        &mut self,
        table: impl Fn(&mut BlockMap) -> &mut FnvHashMap<u32, Option<T>>,
        key: u32,
        find: impl FnOnce(&mut Self) -> Option<T>,
    ) -> Option<T> {
        if let Some(known) = table(self.block_map.as_mut()?).get(&key) {
            return known.clone();
        }
        let found = find(self);
        table(self.block_map.as_mut()?).insert(key, found.clone());
        found
    }

    fn body(&mut self, blocks: Range<u32>) -> Option<Place> {
        let entry = blocks.start;
        self.cached(|map| &mut map.bodies, entry, |this| this.find_body(blocks))
    }

    /// The line where a function or closure starts, and the column where it ends.
    ///
    /// Its entry has no column, so the closures of one line would be one. And a future or a closure
    /// that an attribute makes is entered at that attribute, which may be that of a whole `impl`.
    fn find_body(&mut self, blocks: Range<u32>) -> Option<Place> {
        let entry = self.place(self.block_map.as_ref()?.image.address(blocks.start)?)?;
        let mut places = self.places(blocks);
        places.sort_unstable();
        let mut starts = std::iter::once(&entry).chain(&places);
        let Some((start, function)) =
            starts.find_map(|place| Some((place, self.function_at(place)?)))
        else {
            return Some(entry);
        };
        let mut backwards = places.iter().rev();
        let end = backwards.find(|place| self.function_at(place) == Some(function));
        Some((start.0.clone(), start.1, end.unwrap_or(start).2))
    }

    /// Gives the site an id. A site in an external function gets `None`, since a case runs only the
    /// hooks of that.
    fn intern(&mut self, site: Site, code: impl FnOnce(&mut Self) -> Vec<Place>) -> Option<SiteId> {
        let functions = &self.subject.index.functions;
        let id = self.sites.ids.get(&site).copied().unwrap_or_else(|| {
            let (Site::Edge { body: place, .. } | Site::Comparison(place)) = &site;
            let is_written = code(self).iter().any(|place| {
                self.function_at(place).is_some_and(|position| {
                    let function = &functions[position];
                    place.1 as usize != function.last_line || function.line == function.last_line
                })
            });
            let (id, function) = (self.sites.origins.len() as SiteId, self.function_at(place));
            self.sites.origins.push((function, is_written));
            self.sites.ids.insert(site, id);
            id
        });
        self.sites
            .function(id)
            .is_none_or(|position| functions[position].role != Role::External)
            .then_some(id)
    }

    /// All the blocks in this build, whether they ran or not.
    pub fn blocks(&mut self) -> Vec<Block> {
        let bodies = Vec::from_iter(self.block_map.iter().flat_map(|map| map.image.bodies()));
        let mut found = Vec::new();
        for blocks in bodies {
            if let (Some((_, line, column)), Some(entry)) =
                (self.body(blocks.clone()), self.edge(blocks.start))
            {
                found.extend(blocks.filter_map(|block| self.block(block, ((line, column), entry))));
            }
        }
        found
    }

    fn block(&mut self, block: u32, body: ((u32, u32), SiteId)) -> Option<Block> {
        let site = self.edge(block)?;
        let function = self.sites.function(site)?;
        let file = &self.subject.index.functions[function].file;
        let places = self.places(block..block + 1);
        let own = places.iter().filter(|place| place.0 == *file);
        Some(Block {
            site,
            function,
            body,
            lines: own.map(|place| place.1 as usize).collect(),
        })
    }

    fn find_edge(&mut self, block: u32) -> Option<SiteId> {
        let blocks = self.block_map.as_ref()?.image.body_of(block)?;
        let site = Site::Edge {
            body: self.body(blocks.clone())?,
            blocks: blocks.end - blocks.start,
            block: block - blocks.start,
        };
        self.intern(site, |locator| locator.places(block..block + 1))
    }
}

/// What the probe says, in our own terms.
impl Locator<'_> {
    pub fn ty(&mut self, type_name: &str) -> Ty {
        self.sites
            .types
            .entry(type_name.to_owned())
            .or_insert_with(|| self.subject.canonical(type_name))
            .clone()
    }

    /// The text with the paths of this machine made to vary, as they will on another.
    pub fn text(&self, text: &str) -> String {
        self.local_texts.iter().fold(text.to_owned(), |text, path| {
            text.replace(path, ["…", "~", "."][self.environment % 3])
        })
    }

    pub fn edge(&mut self, block: u32) -> Option<SiteId> {
        self.cached(|map| &mut map.edges, block, |this| this.find_edge(block))
    }

    pub fn origin(&mut self, return_address: u32) -> Option<Origin> {
        let find = |this: &mut Self| {
            let place = this.place(return_address.saturating_sub(1))?;
            let (function, line) = (this.function_at(&place)?, place.1 as usize);
            Some(Origin { function, line })
        };
        self.cached(|map| &mut map.origins, return_address, find)
    }

    pub fn comparison(&mut self, address: u32) -> Option<SiteId> {
        let find = |this: &mut Self| {
            // It is a return address, so the call is just before it.
            let place = this.place(address.saturating_sub(1))?;
            this.intern(Site::Comparison(place.clone()), |_| vec![place])
        };
        self.cached(|map| &mut map.comparisons, address, find)
    }
}
