//! From the probe's blocks and addresses to places in the crate's source.
//!
//! A generic function is compiled where it is used, next to the standard library's generic code.
//! Debug info tells the two apart, and lets the instances of one function count as one.

use std::collections::HashMap;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use fnv::{FnvHashMap, FnvHashSet};
use itertools::Itertools;
use selftest_base::hash::hash;
use selftest_cases::executor::{Origin, SiteId};
use selftest_source::index::{Function, Index, Role};

use super::image::Image;
use super::lock;

/// The number of a file, a line and a column.
type Place = (u64, u32, u32);

/// The low bits of a site's id are a hash of its place, and the others tell its function. So it has
/// the same id in each build and each lane.
const HASH_BITS: u32 = 40;

/// The position in the index of the function that a site is in.
pub fn function_of(site: SiteId) -> Option<usize> {
    ((site >> HASH_BITS) as usize).checked_sub(1)
}

/// What all the builds of a crate share.
pub struct Sites<'a> {
    functions: &'a [Function],
    /// The number of each of the crate's files, by each real path that it may be compiled from.
    files: HashMap<PathBuf, u64>,
    /// The positions of the functions in each file, in the order of their lines.
    by_file: HashMap<u64, Vec<usize>>,
    /// The sites with code that the user wrote, and not only what a macro adds or the drops at a function's end.
    written: Mutex<FnvHashSet<SiteId>>,
}

impl<'a> Sites<'a> {
    /// `original` gives the user's file for one of a mirror.
    pub fn new(index: &'a Index, original: impl Fn(&Path) -> PathBuf) -> Sites<'a> {
        let numbered = || index.files.iter().zip(0..);
        let paths = numbered()
            .flat_map(|(file, number)| [(file.clone(), number), (original(file), number)]);
        let numbers = HashMap::<_, _>::from_iter(numbered());
        let functions = index
            .functions
            .iter()
            .enumerate()
            .sorted_by_key(|(_, it)| it.line);
        Sites {
            functions: &index.functions,
            files: paths
                .filter_map(|(path, number)| Some((path.canonicalize().ok()?, number)))
                .collect(),
            by_file: functions
                .filter_map(|(at, it)| Some((*numbers.get(&it.file)?, at)))
                .into_group_map(),
            written: Mutex::default(),
        }
    }

    pub fn is_written(&self, site: SiteId) -> bool {
        lock(&self.written).contains(&site)
    }

    /// The innermost function around a place, by its position in the index.
    fn function_at(&self, &(file, line, _): &Place) -> Option<usize> {
        let (all, line) = (self.by_file.get(&file)?, line as usize);
        let begun = &all[..all.partition_point(|at| self.functions[*at].line <= line)];
        begun
            .iter()
            .rfind(|at| line <= self.functions[**at].last_line)
            .copied()
    }

    /// The id of the site that `key` tells from the others at `place`. A site in an external function has
    /// none, since a case runs only the hooks of that.
    fn id(&self, place: &Place, key: (u32, u32), code: &[Place]) -> Option<SiteId> {
        let function = self.function_at(place);
        let id = (function.map_or(0, |at| at as u64 + 1) << HASH_BITS)
            | (hash((place, key)) % (1 << HASH_BITS));
        let is_written = |place: &Place| {
            let function = self.function_at(place).map(|at| &self.functions[at]);
            function.is_some_and(|it| place.1 as usize != it.last_line || it.line == it.last_line)
        };
        if code.iter().any(is_written) {
            lock(&self.written).insert(id);
        }
        function
            .is_none_or(|at| self.functions[at].role != Role::External)
            .then_some(id)
    }
}

/// One build of the probe, with what has been looked up in it.
pub struct BlockMap {
    image: Image,
    out_dir: Option<PathBuf>,
    files: HashMap<String, Option<u64>>,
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
            files: HashMap::new(),
            bodies: FnvHashMap::default(),
            edges: FnvHashMap::default(),
            comparisons: FnvHashMap::default(),
            origins: FnvHashMap::default(),
        }
    }

    /// Where the address is, if the function that holds it is the crate's.
    fn place(&mut self, sites: &Sites, address: u32) -> Option<Place> {
        let outermost = self.image.location(address)?;
        let name = outermost.file?;
        if !self.files.contains_key(name) {
            // What a build script writes has another directory in each kind of build.
            let number = match self
                .out_dir
                .as_ref()
                .map(|out| Path::new(name).strip_prefix(out))
            {
                Some(Ok(written)) => Some(hash(written)),
                _ => Path::new(name)
                    .canonicalize()
                    .ok()
                    .and_then(|real| sites.files.get(&real).copied()),
            };
            self.files.insert(name.to_owned(), number);
        }
        Some((
            self.files[name]?,
            outermost.line?,
            outermost.column.unwrap_or(0),
        ))
    }

    fn places(&mut self, sites: &Sites, blocks: Range<u32>) -> Vec<Place> {
        let addresses = Vec::from_iter(blocks.filter_map(|block| self.image.rows(block)).flatten());
        addresses
            .into_iter()
            .filter_map(|address| self.place(sites, address))
            .collect()
    }

    /// Looks `key` up in one of the tables, and calls `find` the first time.
    fn cached<T: Copy>(
        &mut self,
        table: impl Fn(&mut BlockMap) -> &mut FnvHashMap<u32, Option<T>>,
        key: u32,
        find: impl FnOnce(&mut Self) -> Option<T>,
    ) -> Option<T> {
        if let Some(known) = table(self).get(&key) {
            return *known;
        }
        let found = find(self);
        table(self).insert(key, found);
        found
    }

    /// The line where a function or closure starts, and the column where it ends.
    ///
    /// Its entry has no column, so the closures of one line would be one. And a future or a closure
    /// that an attribute makes is entered at that attribute, which may be that of a whole `impl`.
    fn body(&mut self, sites: &Sites, blocks: Range<u32>) -> Option<Place> {
        self.cached(
            |map| &mut map.bodies,
            blocks.start,
            |map| {
                let entry = map.place(sites, map.image.address(blocks.start)?)?;
                let mut places = map.places(sites, blocks);
                places.sort_unstable();
                let mut starts = std::iter::once(&entry).chain(&places);
                let Some((start, function)) =
                    starts.find_map(|place| Some((place, sites.function_at(place)?)))
                else {
                    return Some(entry);
                };
                let end = places
                    .iter()
                    .rfind(|place| sites.function_at(place) == Some(function));
                Some((start.0, start.1, end.unwrap_or(start).2))
            },
        )
    }

    /// The blocks of the wanted functions in this build, whether they ran or not.
    pub fn blocks(&mut self, sites: &Sites, is_wanted: &dyn Fn(usize) -> bool) -> Vec<Block> {
        let mut found = Vec::new();
        for blocks in Vec::from_iter(self.image.bodies()) {
            if let (Some((file, line, column)), Some(entry)) = (
                self.body(sites, blocks.clone()),
                self.edge(sites, blocks.start),
            ) && function_of(entry).is_none_or(is_wanted)
            {
                found.extend(blocks.filter_map(|block| {
                    let site = self.edge(sites, block)?;
                    let own = self
                        .places(sites, block..block + 1)
                        .into_iter()
                        .filter(|place| place.0 == file);
                    let lines = own.map(|place| place.1 as usize).collect();
                    Some(Block {
                        site,
                        function: function_of(site)?,
                        body: ((line, column), entry),
                        lines,
                    })
                }));
            }
        }
        found
    }

    /// Instances with as many blocks have the same control flow, and so the same sites.
    pub fn edge(&mut self, sites: &Sites, block: u32) -> Option<SiteId> {
        self.cached(
            |map| &mut map.edges,
            block,
            |map| {
                let blocks = map.image.body_of(block)?;
                let (body, key) = (
                    map.body(sites, blocks.clone())?,
                    (blocks.end - blocks.start, block - blocks.start),
                );
                sites.id(&body, key, &map.places(sites, block..block + 1))
            },
        )
    }

    /// The call is just before a return address.
    pub fn origin(&mut self, sites: &Sites, return_address: u32) -> Option<Origin> {
        self.cached(
            |map| &mut map.origins,
            return_address,
            |map| {
                let place = map.place(sites, return_address.saturating_sub(1))?;
                Some(Origin {
                    function: sites.function_at(&place)?,
                    line: place.1 as usize,
                })
            },
        )
    }

    pub fn comparison(&mut self, sites: &Sites, return_address: u32) -> Option<SiteId> {
        self.cached(
            |map| &mut map.comparisons,
            return_address,
            |map| {
                let place = map.place(sites, return_address.saturating_sub(1))?;
                sites.id(&place, (0, 0), &[place])
            },
        )
    }
}
