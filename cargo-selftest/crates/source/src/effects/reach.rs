//! What a function can do through all that it calls, whether or not a given input gets there.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use super::catalogue::Kind;
use super::own::{Edge, OwnEffects};
use super::walk;
use crate::index::effects::{Effects, Harm, Reading, Sources};
use crate::index::{Function, Index, Role, identity, listed};

/// Names that tell code about its own build.
const BUILD_FACTS: &str = "env! option_env! file! line! column! crate_version! caller DefaultHasher \
    cfg:debug_assertions cfg!:debug_assertions cfg!:overflow_checks";
/// What `std::env::consts` holds.
pub const PLATFORM_CONSTANTS: &str =
    "ARCH DLL_EXTENSION DLL_PREFIX DLL_SUFFIX EXE_EXTENSION EXE_SUFFIX FAMILY OS";
/// The conditions that name a platform.
pub const PLATFORMS: &str =
    "target_arch target_env target_family target_os target_vendor unix windows";
const WORD_SIZES: &str = "target_endian target_pointer_width";

/// `outline` has the code of every build, and each of `functions` gets the effects of all its variants.
pub fn mark_effects(functions: &mut [Function], outline: &Index) {
    let own = walk::effects(outline);
    let mut all = Vec::from_iter(
        (outline.functions.iter().zip(&own))
            .map(|(function, own)| Effects::direct(outline, function, own)),
    );
    let mut callers = vec![Vec::new(); own.len()];
    for (caller, own) in own
        .iter()
        .enumerate()
        .filter(|(at, _)| outline.functions[*at].role != Role::External)
    {
        own.edges
            .iter()
            .for_each(|edge| callers[edge.callee].push((caller, edge)));
    }
    let mut changed = BTreeSet::from_iter(0..all.len());
    while let Some(callee) = changed.pop_first() {
        let effects = all[callee].clone();
        for &(caller, edge) in &callers[callee] {
            if all[caller].inherit(&outline.functions[caller], &effects, edge) {
                changed.insert(caller);
            }
        }
    }
    let mut variants: BTreeMap<_, Effects> = BTreeMap::new();
    for (function, effects) in outline.functions.iter().zip(all) {
        let merged = variants.entry(identity(function)).or_default();
        merged.may_do_io |= effects.may_do_io;
        merged.harms.extend(effects.harms);
        merged.readings.extend(effects.readings);
    }
    let place = |function: &Function| (function.file.clone(), function.line, function.name.clone());
    let by_place = outline
        .functions
        .iter()
        .into_group_map_by(|twin| place(twin));
    for function in functions {
        let twins = by_place
            .get(&place(function))
            .map_or(&[][..], Vec::as_slice);
        let twin = twins
            .iter()
            .find(|twin| identity(twin) == identity(function))
            .or(twins.first());
        function.effects = twin
            .map(|twin| variants[&identity(twin)].clone())
            .unwrap_or_default();
        // Its callers get a recorded answer, but it does go out itself.
        function.effects.may_do_io |= function.role == Role::External || twin.is_none();
    }
}

impl Effects {
    fn direct(outline: &Index, function: &Function, own: &OwnEffects) -> Effects {
        let Some(body) = function
            .body
            .as_ref()
            .filter(|_| function.role != Role::External)
        else {
            return Effects::default();
        };
        let is_chance = |kind| matches!(kind, Kind::Random | Kind::Id);
        let mut effects = Effects {
            harms: Vec::new(),
            may_do_io: own.is_opaque
                || own
                    .calls
                    .iter()
                    .any(|call| !is_chance(call.kind) && call.kind != Kind::Clock),
            readings: own.readings.clone(),
        };
        for call in &own.calls {
            if let Some(harm) = call.harm {
                let description = format!("`{}` in `{}`, which {harm}", call.text, function.id);
                effects.add_harm(function, description, call.from);
            }
        }
        let names = |list: &str| body.names.iter().any(|name| listed(list, name));
        let asks = |how: &str, list: &str| {
            let mut conditions = body.names.iter().filter_map(|name| name.strip_prefix(how));
            conditions.any(|name| listed(list, name))
        };
        let found = [
            (
                // The standard library's one source of chance is the key of a new hasher.
                own.calls.iter().any(|call| is_chance(call.kind))
                    || (names("RandomState") && names("build_hasher hash_one")),
                Reading::Randomness,
            ),
            (
                own.chance.compared.has(Sources::CHANCE),
                Reading::BranchOnChance(function.name.clone()),
            ),
            (names("vars vars_os"), Reading::Environment),
            (
                names(BUILD_FACTS) || names(PLATFORM_CONSTANTS) || asks("cfg!:", PLATFORMS),
                Reading::BuildFact,
            ),
            (
                asks("cfg:", PLATFORMS)
                    || asks("cfg:", WORD_SIZES)
                    || asks("cfg!:", WORD_SIZES)
                    || names("size_of")
                    || (names("usize isize") && names("BITS MAX MIN")),
                Reading::Platform,
            ),
        ];
        effects.readings.extend(
            found
                .into_iter()
                .filter_map(|(is_there, reading)| is_there.then_some(reading)),
        );
        let statics = outline
            .changing_statics
            .iter()
            .filter(|(name, _)| body.names.contains(*name));
        effects
            .readings
            .extend(statics.map(|(name, &is_set_once)| Reading::Static {
                name: name.clone(),
                is_set_once,
            }));
        effects
            .readings
            .retain(|reading| can_tell(function, reading));
        effects
    }

    /// Returns whether that told anything new. A disposable fixture may do what it likes.
    fn add_harm(&mut self, function: &Function, description: String, from: Sources) -> bool {
        let from = from.without(Sources::CHANCE);
        let is_new =
            !function.options.is_disposable && self.harms.iter().all(|known| known.from != from);
        self.harms
            .extend(is_new.then_some(Harm { description, from }));
        is_new
    }

    /// Takes in the effects of a callee. Returns whether that told anything new.
    fn inherit(&mut self, caller: &Function, callee: &Effects, edge: &Edge) -> bool {
        let mut is_new = callee.may_do_io && !self.may_do_io;
        self.may_do_io |= callee.may_do_io;
        // A reading only makes a case be varied, so a call that is in doubt is enough for it.
        let is_passed_on = |reading: &&Reading| {
            can_tell(caller, reading)
                && (edge.is_known || !matches!(reading, Reading::Capacity | Reading::InexactFloat))
        };
        for reading in callee.readings.iter().filter(is_passed_on) {
            is_new |= self.readings.insert(reading.clone());
        }
        for harm in callee.harms.iter().filter(|_| edge.is_known) {
            let kept = harm
                .from
                .has(Sources::TEMPORARY)
                .then_some(Sources::TEMPORARY);
            let from = harm.from.at_call(&edge.args).and(kept.unwrap_or_default());
            is_new |= self.add_harm(caller, harm.description.clone(), from);
        }
        is_new
    }
}

/// Only a function that takes nothing but its object, and gives a size, tells a capacity.
fn can_tell(function: &Function, reading: &Reading) -> bool {
    *reading != Reading::Capacity
        || (function.result.is_integer()
            && matches!(&function.params[..], [only] if matches!(only.ty, selftest_base::ty::Ty::Ref { mutable: false, .. })))
}
