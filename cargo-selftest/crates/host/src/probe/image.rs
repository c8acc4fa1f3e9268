//! One build of the probe: where its blocks are, and what its debug info says of them.

use std::ops::Range;
use std::path::Path;

use addr2line::{Loader, Location};
use selftest_base::exit::{Error, Result};

/// Addresses are counted from the start of the program.
pub struct Image {
    debug_info: Loader,
    /// The first block of each function.
    entries: Vec<u32>,
    /// The address of each block.
    addresses: Vec<u32>,
    sorted: Vec<u32>,
}

impl Image {
    /// Each entry of `blocks` is `2 * address + is_first`, where `is_first` is 1 for the first block of
    /// a function.
    pub fn new(program: &Path, blocks: Vec<u32>) -> Result<Image> {
        let addresses = Vec::from_iter(blocks.iter().map(|entry| entry >> 1));
        let mut sorted = addresses.clone();
        sorted.sort_unstable();
        Ok(Image {
            debug_info: Loader::new(program)
                .map_err(Error::file("read the debug info of", program))?,
            entries: (0..)
                .zip(blocks)
                .filter_map(|(block, entry)| (entry & 1 == 1).then_some(block))
                .collect(),
            addresses,
            sorted,
        })
    }

    /// The blocks of each function or closure.
    pub fn bodies(&self) -> impl Iterator<Item = Range<u32>> {
        self.entries.iter().filter_map(|entry| self.body_of(*entry))
    }

    pub fn body_of(&self, block: u32) -> Option<Range<u32>> {
        let next = self.entries.partition_point(|entry| *entry <= block);
        let end = self.entries.get(next).copied();
        Some(self.entries[next.checked_sub(1)?]..end.unwrap_or(self.addresses.len() as u32))
    }

    pub fn address(&self, block: u32) -> Option<u32> {
        self.addresses.get(block as usize).copied()
    }

    /// The addresses of a block's rows in the line table. A block reaches up to the next.
    pub fn rows(&self, block: u32) -> Option<impl Iterator<Item = u32>> {
        let start = self.address(block)?;
        let base = self.debug_info.relative_address_base();
        let next = self.sorted.partition_point(|other| *other <= start);
        let end = self.sorted.get(next).copied().unwrap_or(start + 1);
        let rows = self
            .debug_info
            .find_location_range(base + u64::from(start), base + u64::from(end));
        Some(
            rows.ok()?
                .map(move |(address, ..)| start.max((address - base) as u32)),
        )
    }

    /// The place in the source of an address. For code that was inlined, it is the place of the call.
    pub fn location(&self, address: u32) -> Option<Location<'_>> {
        let address = self.debug_info.relative_address_base() + u64::from(address);
        let mut frames = self.debug_info.find_frames(address).ok()?;
        std::iter::from_fn(|| frames.next().ok()?).last()?.location
    }
}
