//! Writes the source with its switches, and withdraws what rustc finds fault with in that.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};

use super::patterns::MATCHED;
use super::{File, Kind, MutantId, Schemata, Site};

/// One file with its switches.
#[derive(Default)]
pub struct Seeded {
    pub text: String,
    /// Where in `text` each site is, by its position in the file's list.
    sites: BTreeMap<usize, Range<usize>>,
    arms: Vec<(MutantId, Range<usize>)>,
}

/// The places that one error points to, the main one first: a file, and bytes of its seeded text.
pub type Complaint = Vec<(PathBuf, Range<usize>)>;

fn encloses(outer: &Range<usize>, inner: &Range<usize>) -> bool {
    outer.start <= inner.start && inner.end <= outer.end
}

/// What is written at one place of the original text, in the order in which that is done.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Mark {
    Close(Reverse<usize>),
    Operator(usize),
    Open(usize),
}

impl Schemata {
    pub fn sources(&self) -> BTreeMap<PathBuf, Seeded> {
        let files = self.files.iter();
        files
            .map(|(path, file)| (path.clone(), self.render(file)))
            .collect()
    }

    fn render(&self, file: &File) -> Seeded {
        let is_live = |site: &Site| {
            !site.is_withdrawn
                && (site.kind == Kind::Round || self.behind(site.switch).next().is_some())
        };
        let mut sites = Vec::from_iter(file.sites.iter().enumerate().filter(|(_, it)| is_live(it)));
        // Of two with one range, the one that was found first is the outer.
        sites.sort_by_key(|(_, it)| (it.range.start, !it.range.is_empty(), Reverse(it.range.end)));
        let mut marks = Vec::new();
        for (rank, (_, site)) in sites.iter().enumerate() {
            marks.push((site.range.start, Mark::Open(rank)));
            marks.extend(
                (!site.range.is_empty()).then_some((site.range.end, Mark::Close(Reverse(rank)))),
            );
            if let Kind::Comparison { operator } = &site.kind {
                marks.push((operator.start, Mark::Operator(operator.len())));
            }
        }
        marks.sort();
        let (mut seeded, mut copied) = (Seeded::default(), 0);
        for (offset, mark) in marks {
            seeded.text += &file.text[copied..offset];
            copied = offset;
            match mark {
                Mark::Operator(length) => {
                    seeded.text += "), &(";
                    copied += length;
                }
                Mark::Open(rank) => {
                    let (position, site) = sites[rank];
                    seeded.sites.insert(position, seeded.text.len()..0);
                    seeded.text += &opening(site);
                    if site.range.is_empty() {
                        self.close(file, position, &mut seeded);
                        seeded.text.push(';');
                    }
                }
                Mark::Close(Reverse(rank)) => self.close(file, sites[rank].0, &mut seeded),
            }
        }
        seeded.text += &file.text[copied..];
        seeded
    }

    fn close(&self, file: &File, position: usize, seeded: &mut Seeded) {
        let site = &file.sites[position];
        let (switch, text) = (site.switch, &mut seeded.text);
        let mut arms = |text: &mut String, (before, after): (&str, &str)| {
            let mut mutants = self.behind(switch).peekable();
            while let Some((id, mutant)) = mutants.next() {
                let start = text.len();
                let pattern = mutants
                    .peek()
                    .map_or("_".to_owned(), |_| mutant.setting.to_string());
                *text += &format!(", {pattern} => {before}{}{after}", mutant.code);
                seeded.arms.push((id, start..text.len()));
            }
            *text += " })";
        };
        match &site.kind {
            Kind::Expression => arms(text, ("", "")),
            Kind::Statement => {
                *text += "; }";
                arms(text, ("{ ", "; }"));
            }
            Kind::Pattern { binds } => {
                text.extend(binds.then_some(')'));
                *text += &format!(" if (match selftest_probe::setting({switch}) {{ 0 => true");
                arms(text, ("", ""));
            }
            Kind::Round => {}
            Kind::Table => *text += "))",
            Kind::Comparison { operator } => {
                let operator = &file.text[operator.clone()];
                *text += &format!(
                    ")) {{ (left_side, right_side) => {{ selftest_probe::compare({switch}, left_side, right_side); *left_side {operator} *right_side }} }}"
                );
            }
        }
        (seeded.sites.entry(position)).and_modify(|range| range.end = text.len());
    }

    /// Withdraws what the errors in `sources` may be due to, and returns whether there was any such.
    /// With `is_broad`, an error takes all the mutants of its function along.
    pub fn withdraw(
        &mut self,
        sources: &BTreeMap<PathBuf, Seeded>,
        complaints: &[Complaint],
        is_broad: bool,
    ) -> bool {
        let mut is_progress = false;
        for complaint in complaints {
            let places = complaint.iter();
            let places =
                places.filter_map(|(path, range)| Some((&**path, sources.get(path)?, range)));
            let places = Vec::from_iter(places);
            let in_arm = places.iter().find_map(|(_, seeded, range)| {
                let mut arms = seeded.arms.iter();
                arms.find(|(_, arm)| encloses(arm, range))
                    .map(|(id, _)| *id)
            });
            if let Some(id) = in_arm.filter(|_| !is_broad) {
                self.mutants[id as usize].is_withdrawn = true;
                is_progress = true;
                continue;
            }
            let narrow = places.iter().filter(|_| !is_broad);
            let narrow = narrow.map(|(path, seeded, range)| (*path, seeded.sites_at(range)));
            let broad = (places.iter())
                .map(|(path, seeded, range)| (*path, self.sites_of_body(path, seeded, range)));
            let blamed = narrow.chain(broad).find(|(_, sites)| !sites.is_empty());
            if let Some((file, sites)) =
                blamed.and_then(|(path, it)| Some((self.files.get_mut(path)?, it)))
            {
                sites
                    .into_iter()
                    .for_each(|site| file.sites[site].is_withdrawn = true);
                is_progress = true;
            }
        }
        self.withdraw_homeless();
        is_progress
    }

    /// The sites of the function that holds a place of the seeded text.
    fn sites_of_body(&self, path: &Path, seeded: &Seeded, place: &Range<usize>) -> Vec<usize> {
        let file = &self.files[path];
        let in_body = |body: &Range<usize>| {
            let sites = seeded.sites.keys().copied();
            Vec::from_iter(sites.filter(|site| encloses(body, &file.sites[*site].range)))
        };
        // The text before a function's first site and after its last is as long as it was.
        let holds_it = |body: &Range<usize>, sites: &[usize]| {
            let both = || {
                sites
                    .iter()
                    .map(|site| (&file.sites[*site].range, &seeded.sites[site]))
            };
            let start = both()
                .map(|(old, new)| new.start - (old.start - body.start))
                .min();
            let end = both()
                .map(|(old, new)| new.end + (body.end - old.end))
                .max();
            start
                .zip(end)
                .is_some_and(|(start, end)| start < place.end && place.start <= end)
        };
        let mut bodies = file.bodies.iter().map(|body| (body, in_body(body)));
        let found = bodies.find(|(body, sites)| holds_it(body, sites));
        found.map(|(_, sites)| sites).unwrap_or_default()
    }

    /// Withdraws the mutants whose switch is no longer anywhere in the source.
    fn withdraw_homeless(&mut self) {
        let mut is_placed = vec![false; self.switches.len()];
        for site in self.files.values().flat_map(|file| &file.sites) {
            let is_switch = !matches!(site.kind, Kind::Comparison { .. });
            is_placed[site.switch as usize] |= is_switch && !site.is_withdrawn;
        }
        for mutant in &mut self.mutants {
            mutant.is_withdrawn |= !is_placed[mutant.switch as usize];
        }
    }
}

impl Seeded {
    /// The outermost sites within a place, or else the innermost one around it.
    fn sites_at(&self, place: &Range<usize>) -> Vec<usize> {
        let within = || self.sites.iter().filter(|(_, site)| encloses(place, site));
        let outermost = within().filter(|(position, site)| {
            !within().any(|(other, outer)| other != *position && encloses(outer, site))
        });
        let outermost = Vec::from_iter(outermost.map(|(position, _)| *position));
        let around = self.sites.iter().filter(|(_, site)| encloses(site, place));
        let innermost = around.min_by_key(|(_, site)| site.len());
        match outermost.is_empty() {
            true => Vec::from_iter(innermost.map(|(position, _)| *position)),
            false => outermost,
        }
    }
}

fn opening(Site { switch, kind, .. }: &Site) -> String {
    match kind {
        Kind::Expression => format!("(match selftest_probe::setting({switch}) {{ 0 => "),
        Kind::Statement => format!("(match selftest_probe::setting({switch}) {{ 0 => {{ "),
        Kind::Pattern { binds: true } => format!("{MATCHED} @ ("),
        Kind::Pattern { binds: false } => String::new(),
        Kind::Round => format!("selftest_probe::setting({switch})"),
        Kind::Table => format!("(*selftest_probe::table({switch}, &"),
        Kind::Comparison { .. } => "match (&(".to_owned(),
    }
}
