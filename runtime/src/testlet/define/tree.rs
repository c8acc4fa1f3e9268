//! Data partitioning: aspects, their classes, and a tree that runs several aspects at once.

use super::{Combination, Testlet, Variant, check_count};
use crate::testlet::plain;

/// An aspect and its classes. A class that has variants of its own is refined into those.
pub fn variants<'a>(
    aspect: &str,
    classes: impl IntoIterator<Item = (&'a str, Testlet)>,
) -> Testlet {
    let gather = || {
        let (mut all, mut names) = (Vec::new(), Vec::new());
        for (name, class) in classes {
            let name = plain(name);
            if name.is_empty() || names.contains(&name) {
                return Err(format!(
                    "each class of `{aspect}` needs a name of its own, and `{name}` is not one"
                ));
            }
            for mut variant in class.0? {
                variant.choices.insert(0, (plain(aspect), name.clone()));
                all.push(variant);
            }
            names.push(name);
        }
        match all.len() {
            0 => Err(format!("`{aspect}` has no class")),
            count => check_count(count).map(|()| all),
        }
    };
    Testlet(gather())
}

/// An aspect whose classes differ in one value.
pub fn vary<'a, T>(
    aspect: &str,
    classes: impl IntoIterator<Item = (&'a str, T)>,
    define: impl Fn(T) -> Testlet,
) -> Testlet {
    variants(
        aspect,
        classes
            .into_iter()
            .map(|(name, value)| (name, define(value))),
    )
}

/// Runs one variant of each aspect at once. The earliest stop wins.
pub fn tree(aspects: impl IntoIterator<Item = Testlet>, combination: Combination) -> Testlet {
    let combine = || {
        let aspects = aspects
            .into_iter()
            .map(|aspect| aspect.0)
            .collect::<Result<Vec<_>, _>>()?;
        let merge = |row: Vec<usize>| {
            let chosen = || aspects.iter().zip(&row).map(|(aspect, &at)| &aspect[at]);
            Variant {
                choices: chosen()
                    .flat_map(|variant| variant.choices.clone())
                    .collect(),
                elements: chosen()
                    .flat_map(|variant| variant.elements.clone())
                    .collect(),
            }
        };
        Ok(combination.rows(&aspects)?.into_iter().map(merge).collect())
    };
    Testlet(combine())
}
