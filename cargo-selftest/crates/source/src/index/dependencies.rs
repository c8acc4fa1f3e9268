//! The ways to make the plain data types of registry crates and to look into them, read from their source.
//!
//! A crate is read only once one of its types is asked for.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::Path;
use std::sync::OnceLock;

use itertools::Itertools;
use selftest_base::text::identifier;
use selftest_base::ty::shape::{OPTION, RESULT};
use selftest_base::ty::{Bindings, Ty};
use syn::{FnArg, ImplItem, Item, Pat, Visibility};

use super::adopt::rerooted;
use super::lower::{Context, Resolver};
use super::parse::{name_of, source_text};
use super::tree::{Root, Tree};
use super::{Index, Reach, Style, TypeDef, declarations, mutability};

/// Stands for the type in the Rust of a [`Way`].
pub const TYPE: &str = "@";
/// The generic parameters of a written path, of which it may leave out any that have a default.
const PARAMETERS: [&str; 3] = ["P0", "P1", "P2"];

#[derive(Clone, Debug)]
pub struct Way {
    /// The type that it makes, with the parameters of its definition or its `impl` block.
    pub made: Ty,
    /// The name of the struct, the variant, the function or the constant.
    pub name: String,
    pub rust: String,
    pub holes: Vec<(String, Ty)>,
}

/// What one crate offers.
#[derive(Debug, Default)]
struct Offer {
    /// What each written path stands for, by the number of its arguments.
    meanings: BTreeMap<(String, usize), Ty>,
    ways: BTreeMap<String, Vec<Way>>,
    /// What follows the dot to get at each part of a struct: `x`, or `min()`.
    parts: BTreeMap<String, Vec<String>>,
}

#[derive(Debug)]
pub struct Dependencies {
    /// By the name that the crate under test, or one of its dependencies, has for each.
    crates: BTreeMap<String, (Root, OnceLock<Offer>)>,
    read: fn(&Path) -> io::Result<String>,
}

impl Default for Dependencies {
    fn default() -> Self {
        Dependencies::new([], |path| std::fs::read_to_string(path))
    }
}

impl Dependencies {
    /// Each root is as if its crate were the one under test.
    pub fn new(
        roots: impl IntoIterator<Item = (String, Root)>,
        read: fn(&Path) -> io::Result<String>,
    ) -> Self {
        let crates = roots
            .into_iter()
            .map(|(name, root)| (name, (root, OnceLock::new())));
        Dependencies {
            crates: crates.collect(),
            read,
        }
    }

    /// What the type's crate offers, and what the type stands for there.
    fn look_up(&self, ty: &Ty, written: &BTreeSet<String>) -> Option<(&Offer, Ty)> {
        let (name, (_, offer)) = self.crates.get_key_value(ty.path()?.split("::").next()?)?;
        let (offer, args) = (
            offer.get_or_init(|| self.offer(name, written, true)),
            ty.type_args(),
        );
        let given = PARAMETERS
            .iter()
            .zip(&args)
            .map(|(name, arg)| (name.to_string(), (*arg).clone()));
        let meant = offer.meanings.get(&(ty.path()?.to_owned(), args.len()));
        Some((
            offer,
            meant.map_or(ty.clone(), |meant| meant.substitute(&given.collect())),
        ))
    }

    /// Its public fields, and the getters that are named as its private ones.
    pub fn parts(&self, ty: &Ty, written: &BTreeSet<String>) -> &[String] {
        let parts = self
            .look_up(ty, written)
            .and_then(|(offer, meant)| offer.parts.get(meant.path()?));
        parts.map_or(&[], Vec::as_slice)
    }

    /// The best come first. `written` has the paths by which the crate under test names other crates' types.
    pub fn ways(&self, ty: &Ty, written: &BTreeSet<String>) -> Vec<Way> {
        let Some((offer, meant)) = self.look_up(ty, written) else {
            return Vec::new();
        };
        let ways = meant.path().and_then(|path| offer.ways.get(path));
        let fitted = ways.into_iter().flatten().filter_map(|way| {
            let mut bindings = Bindings::new();
            way.made.unify(&meant, &mut bindings).then_some(())?;
            let holes = way
                .holes
                .iter()
                .map(|(name, ty)| (name.clone(), ty.substitute(&bindings)));
            Some(Way {
                made: meant.clone(),
                holes: holes.collect(),
                ..way.clone()
            })
        });
        fitted.collect()
    }

    /// With `follows`, a type that the crate only exports again is looked up where it is defined.
    fn offer(&self, name: &str, written: &BTreeSet<String>, follows: bool) -> Offer {
        // A crate that we cannot read offers nothing, and the service that needs it is named as untested.
        let tree = self
            .crates
            .get(name)
            .and_then(|(root, _)| Tree::load(vec![root.clone()], &self.read).ok());
        let mut offer = tree
            .map(|tree| Offer::of(&tree, name, written))
            .unwrap_or_default();
        let meant = BTreeSet::from_iter(
            offer
                .meanings
                .values()
                .filter_map(Ty::path)
                .map(str::to_owned),
        );
        let homes = meant
            .iter()
            .filter_map(|path| path.split("::").next())
            .dedup();
        for home in homes.filter(|home| follows && *home != name) {
            let theirs = self.offer(home, &meant, false);
            for ((_, count), ty) in &mut offer.meanings {
                let key = (ty.path().unwrap_or_default().to_owned(), *count);
                if let Some(meant) = theirs
                    .meanings
                    .get(&key)
                    .filter(|_| ty.type_args().len() == *count)
                {
                    *ty = meant.clone();
                }
            }
            offer.ways.extend(theirs.ways);
            offer.parts.extend(theirs.parts);
        }
        offer
    }
}

impl Offer {
    fn of(tree: &Tree, name: &str, written: &BTreeSet<String>) -> Offer {
        let (resolver, mut index) = (Resolver::new(tree), Index::default());
        declarations::collect(&resolver, &mut index);
        mutability::mark_shared_mutable(&mut index.types);
        index
            .types
            .retain(|_, it| it.reach == Reach::Public && !it.shared_mutable);

        let literals = index
            .types
            .iter()
            .flat_map(|(path, definition)| literals(path, definition));
        let blocks = tree.built_entries().map(|entry| resolver.context(entry));
        let constructors = blocks
            .flat_map(|block| constructors(&block))
            .sorted_by_key(|it| (it.name != "new", it.holes.is_empty(), it.holes.len()));
        let literals = Vec::from_iter(literals);
        let written_out = BTreeSet::from_iter(
            literals
                .iter()
                .filter_map(|it| it.made.path())
                .map(str::to_owned),
        );
        let is_needed = |way: &Way| {
            way.made
                .path()
                .is_some_and(|path| index.types.contains_key(path) && !written_out.contains(path))
        };

        let outside = |path: &str| {
            path.strip_prefix("crate::")
                .map_or(path.to_owned(), |rest| format!("{name}::{rest}"))
        };
        let mut offer = Offer::default();
        for mut way in literals.into_iter().chain(constructors.filter(is_needed)) {
            way.made = rerooted(&way.made, &outside);
            way.holes
                .iter_mut()
                .for_each(|(_, ty)| *ty = rerooted(ty, &outside));
            offer
                .ways
                .entry(way.made.path().unwrap_or_default().to_owned())
                .or_default()
                .push(way);
        }

        let blocks = tree.built_entries().map(|entry| resolver.context(entry));
        let getters = BTreeSet::from_iter(blocks.flat_map(|block| getters(&block, &index)));
        for (path, definition) in index.types.iter().filter(|(_, it)| !it.is_enum) {
            let parts = definition.fields().filter_map(|field| match field.reach {
                Reach::Public => Some(identifier(&field.name).to_string()),
                _ => getters
                    .contains(&(path.clone(), field.name.clone()))
                    .then(|| format!("{}()", identifier(&field.name))),
            });
            offer.parts.insert(outside(path), parts.collect());
        }

        let Some(entry) = tree.built_entries().next() else {
            return offer;
        };
        let generics =
            syn::parse_str(&format!("<{}>", PARAMETERS.join(", "))).expect("these are generics");
        let context = resolver.context(entry).with_generics(&generics);
        let paths = written
            .iter()
            .filter_map(|path| Some((path, path.strip_prefix(name)?.strip_prefix("::")?)));
        for ((path, inside), count) in paths.cartesian_product(0..=PARAMETERS.len()) {
            if let Ok(ty) = syn::parse_str(&format!(
                "crate::{inside}<{}>",
                PARAMETERS[..count].join(", ")
            )) {
                offer
                    .meanings
                    .insert((path.clone(), count), rerooted(&context.ty(&ty), &outside));
            }
        }
        offer
    }
}

fn holes(count: usize) -> String {
    (0..count).map(|at| format!("${at}")).join(", ")
}

/// The struct, or each variant, if all its fields are public.
fn literals(path: &str, definition: &TypeDef) -> Vec<Way> {
    let variants = definition.variants.iter();
    let open = variants.filter(|it| {
        !it.non_exhaustive && it.fields.iter().all(|field| field.reach == Reach::Public)
    });
    let ways = open.map(|variant| {
        let start = match definition.is_enum {
            true => format!("{TYPE}::{}", identifier(&variant.name)),
            false => TYPE.to_owned(),
        };
        let mut named = (0..)
            .zip(&variant.fields)
            .map(|(at, field)| format!("{}: ${at}", identifier(&field.name)));
        Way {
            made: Ty::named(path, definition.generics.iter().cloned()),
            name: variant.name.clone(),
            rust: match variant.style {
                Style::Unit => start,
                Style::Tuple => format!("{start}({})", holes(variant.fields.len())),
                Style::Named => format!("{start} {{ {} }}", named.join(", ")),
            },
            holes: variant
                .fields
                .iter()
                .map(|field| (field.name.clone(), field.ty.clone()))
                .collect(),
        }
    });
    ways.collect()
}

/// The type of an inherent block, with each member that other crates are meant to use.
fn members<'c>(block: &'c Context) -> Vec<(&'c Ty, &'c ImplItem)> {
    let (Item::Impl(item), Some(owner), None) =
        (&block.entry.item, &block.self_ty, &block.trait_ref)
    else {
        return Vec::new();
    };
    let cfg = &block.resolver.names.tree.root(&block.entry.module).cfg;
    let is_offered = |member: &&ImplItem| {
        let (visibility, attributes) = match member {
            ImplItem::Const(it) => (&it.vis, &it.attrs),
            ImplItem::Fn(it)
                if it.sig.asyncness.is_none()
                    && !matches!(it.sig.safety, syn::Safety::Unsafe(_)) =>
            {
                (&it.vis, &it.attrs)
            }
            _ => return false,
        };
        matches!(visibility, Visibility::Public(_))
            && cfg.keeps(attributes)
            && !cfg.expand(attributes).discourage()
    };
    std::iter::repeat(owner)
        .zip(item.items.iter().filter(is_offered))
        .collect()
}

/// The type and the name of each method that takes nothing, and leaves its object as it is.
fn getters(block: &Context, index: &Index) -> Vec<(String, String)> {
    let getters = members(block).into_iter().filter_map(|(owner, member)| {
        let ImplItem::Fn(method) = member else {
            return None;
        };
        let receiver = source_text(
            method
                .sig
                .receiver()
                .filter(|_| method.sig.inputs.len() == 1)?,
        );
        let only_reads = !receiver.contains("mut")
            && (receiver.starts_with('&') || index.trait_impl(owner, "Copy").is_some());
        only_reads.then_some((owner.path()?.to_owned(), name_of(&method.sig.ident)))
    });
    getters.collect()
}

/// The constants of a block that are of its type, and its `new` and `from_…` functions.
fn constructors(block: &Context) -> Vec<Way> {
    let ways = members(block).into_iter().filter_map(|(made, member)| {
        let (name, (rust, holes)) = match member {
            ImplItem::Const(it) if block.ty(&it.ty) == *made => {
                (&it.ident, (format!("{TYPE}::{}", it.ident), Vec::new()))
            }
            ImplItem::Fn(it) => (&it.sig.ident, call(block, made, &it.sig)?),
            _ => return None,
        };
        Some(Way {
            made: made.clone(),
            name: name.to_string(),
            rust,
            holes,
        })
    });
    ways.collect()
}

fn call(
    block: &Context,
    made: &Ty,
    signature: &syn::Signature,
) -> Option<(String, Vec<(String, Ty)>)> {
    let (name, context) = (
        signature.ident.to_string(),
        block.with_generics(&signature.generics),
    );
    // One without arguments, such as `now` or `new_v4`, would give another value each time.
    let is_named_so = name == "new"
        || (!signature.inputs.is_empty()
            && ["new_", "from_", "try_new"]
                .iter()
                .any(|start| name.starts_with(start)));
    let result = context.result(&signature.output);

    (is_named_so && result.inside(&[OPTION, RESULT]).unwrap_or(&result) == made).then_some(())?;

    let converted = context.predicates(&signature.generics).into_iter();
    let converted = Bindings::from_iter(converted.filter_map(|(param, bound)| {
        Some((
            param.to_string(),
            bound
                .args
                .first()
                .filter(|_| bound.name() == "Into")?
                .clone(),
        ))
    }));
    let params = signature.inputs.iter().map(|input| {
        let FnArg::Typed(param) = input else {
            return None;
        };
        let name = if let Pat::Ident(it) = &*param.pat {
            it.ident.to_string()
        } else {
            String::new()
        };
        Some((name, context.ty(&param.ty).substitute(&converted)))
    });
    let params: Vec<(String, Ty)> = params.collect::<Option<_>>()?;
    let unwrap = if result == *made { "" } else { ".unwrap()" };
    Some((
        format!("{TYPE}::{name}({}){unwrap}", holes(params.len())),
        params,
    ))
}
