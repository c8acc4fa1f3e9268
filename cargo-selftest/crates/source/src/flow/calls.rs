//! Calls by path: which function is meant, and with which arguments.

use selftest_base::ty::{Ty, last_segment};

use super::data::field_type;
use super::implicit;
use super::inline::bindings;
use super::library;
use super::lookup::Targets;
use super::types::{instantiated, is_unknown, nth};
use super::walker::Walker;
use crate::index::body::{Expr, Item, Kind};
use crate::index::{Function, listed};

const STANDARD_TRAITS: &str = "AsMut AsRef Borrow Clone Default Deref DerefMut Extend From \
    FromIterator FromStr Hash Into IntoIterator Ord PartialEq PartialOrd ToOwned ToString TryFrom TryInto";

pub enum Args<'a> {
    Written(&'a [Expr]),
    Given(Vec<Ty>),
}

/// What is known of a call besides its arguments.
#[derive(Clone, Copy)]
pub struct Site<'s> {
    /// How the source names the callee, or a method's receiver.
    pub text: &'s str,
    /// The function's or the method's own name.
    pub name: &'s str,
    pub expected: &'s Ty,
    pub generics: &'s [Ty],
    pub owner: Option<&'s Ty>,
}

impl<'s> Site<'s> {
    pub fn new(text: &'s str, expected: &'s Ty) -> Site<'s> {
        Site {
            text,
            name: "",
            expected,
            generics: &[],
            owner: None,
        }
    }

    /// For the callee of this name, with the arguments of its turbofish.
    pub fn calling(self, name: &'s str, generics: &'s [Ty]) -> Site<'s> {
        Site {
            name,
            generics,
            ..self
        }
    }
}

impl<'a> Walker<'a> {
    pub fn call(&mut self, callee: &'a Expr, args: &'a [Expr], text: &str, expected: &Ty) -> Ty {
        if let Kind::Item(item) = &callee.kind {
            return self.call_item(item, Args::Written(args), Site::new(text, expected));
        }
        let (callee, args) = (self.value(callee), self.values(args));
        let text = text
            .strip_prefix('(')
            .and_then(|rest| rest.strip_suffix(')'))
            .unwrap_or(text);
        self.apply(&callee, args, text, expected)
    }

    /// Evaluates the arguments. `hints` has the types of the parameters, as far as they are known.
    pub fn arguments(&mut self, args: Args<'a>, hints: &[Ty]) -> Vec<Ty> {
        match args {
            Args::Given(values) => values,
            Args::Written(args) => (args.iter().enumerate())
                .map(|(position, arg)| self.coerced(arg, &nth(hints, position)))
                .collect(),
        }
    }

    /// The types of the parameters, as far as all the targets agree.
    pub fn hints(&mut self, targets: &Targets, known: &[Ty], site: Site) -> Vec<Ty> {
        let functions = targets.functions.iter().filter(|_| !targets.is_open);
        let signatures = functions.map(|&function| {
            let function = self.program.function(function);
            let generics = bindings(function, known, site);
            let params = function.params.iter().skip(known.len());
            Ty::Tuple(
                params
                    .map(|param| instantiated(&param.ty, &generics))
                    .collect(),
            )
        });
        match self.latents.common(signatures.collect()) {
            Ty::Tuple(hints) => hints,
            _ => Vec::new(),
        }
    }

    pub fn call_item(&mut self, item: &'a Item, args: Args<'a>, site: Site) -> Ty {
        let program = self.program;
        match (item, item.data()) {
            (_, Some((owner, name))) => {
                let owner = self.hinted(owner, site.expected);
                let field = |at: usize| field_type(program.index, &owner, name, &at.to_string());
                let count = if program.index.type_def(&owner).is_some() {
                    usize::MAX
                } else {
                    1
                };
                let hints: Vec<Ty> = (0..count).map_while(field).collect();
                let values = self.arguments(args, &hints).into_iter().enumerate();
                let fields = values.map(|(position, value)| (position.to_string(), value));
                self.construct(&owner, name, fields.collect())
            }
            (Item::Function(path, generics), _) => {
                let generics = &self.all_written(generics);
                self.call_free(path, args, site.calling(last_segment(path), generics))
            }
            (
                Item::Member {
                    owner,
                    via,
                    name,
                    generics,
                },
                _,
            ) => {
                let generics = &self.all_written(generics);
                let site = site.calling(name, generics);
                match self.as_trait(&owner.ty) {
                    Some(trait_name) => self.call_through_trait(trait_name, args, site),
                    None => {
                        let owner = self.written(&owner.ty);
                        self.call_associated(&owner, via.as_deref(), args, site)
                    }
                }
            }
            _ => {
                let (callee, args) = (self.named(item), self.arguments(args, &[]));
                self.apply(&callee, args, site.text, site.expected)
            }
        }
    }

    fn call_free(&mut self, path: &str, args: Args<'a>, site: Site) -> Ty {
        let program = self.program;
        let name = site.name.trim_start_matches("r#");
        let mut targets = Targets {
            functions: program.named(name).collect(),
            is_open: false,
        };
        program.keep(&mut targets, |function| {
            function.path.as_deref() == Some(path)
        });
        let hints = self.hints(&targets, &[], site);
        let args = self.arguments(args, &hints);
        match targets.functions.first() {
            Some(&function) => self.invoke(function, &args, site),
            None => library::foreign_function(self, path, &args, site),
        }
    }

    fn as_trait<'t>(&self, owner: &'t Ty) -> Option<&'t str> {
        let path = match owner {
            Ty::Dyn(bounds) => return Some(bounds.first()?.name()),
            _ => owner.path()?,
        };
        let name = last_segment(path);
        let mut impls = self.program.index.impls.iter();
        let is_trait = (path.starts_with("std::") && listed(STANDARD_TRAITS, name))
            || impls.any(|found| found.trait_ref.path == path);
        is_trait.then_some(name)
    }

    /// `Trait::name(…)`, where the receiver or the result tells the type.
    fn call_through_trait(&mut self, trait_name: &str, args: Args<'a>, site: Site) -> Ty {
        let name = site.name;
        // The first argument is taken as it is, since the type comes from it.
        let args = self.arguments(args, &[Ty::Impl(Vec::new())]);
        let all = self.program.find(&Ty::unknown(), name, Some(trait_name));
        let has_receiver = if all.functions.is_empty() {
            !listed("default from from_iter from_str try_from", name)
        } else {
            self.program.any(&all, Function::has_receiver)
        };
        let owner = match name {
            _ if has_receiver => nth(&args, 0),
            "default" | "from" | "from_iter" => site.expected.clone(),
            _ => Ty::unknown(),
        };
        self.call_associated(&owner, Some(trait_name), Args::Given(args), site)
    }

    fn call_associated(&mut self, owner: &Ty, via: Option<&str>, args: Args<'a>, site: Site) -> Ty {
        let name = site.name;
        let site = Site {
            owner: Some(owner),
            ..site
        };
        let mut targets = self.program.find(owner, name, via);
        let hints = match name {
            "from" | "try_from" => Vec::new(),
            _ => self.hints(&targets, &[], site),
        };
        let args = self.arguments(args, &hints);
        if let ("from" | "try_from", [source]) = (name, &args[..])
            && !self
                .program
                .any(&targets, |function| function.trait_ref.is_none())
        {
            return implicit::convert(self, source, owner, name);
        }
        self.program.narrow(&mut targets, &args);
        let doubt = format!("it is not known which function `{}` is", site.text);
        self.dispatch(&targets, &args, site, doubt, |walker| {
            library::foreign_associated(walker, owner, &args, site)
        })
    }

    /// Calls one of the targets. `otherwise` stands for a callee that the crate does not declare.
    pub fn dispatch(
        &mut self,
        targets: &Targets,
        args: &[Ty],
        site: Site,
        doubt: String,
        mut otherwise: impl FnMut(&mut Self) -> Ty,
    ) -> Ty {
        if targets.functions.is_empty() {
            return otherwise(self);
        }
        let program = self.program;
        let options = targets.functions.iter().copied().map(Some);
        let values = self.one_of(
            options.chain(targets.is_open.then_some(None)),
            |walker, option| match option {
                None => otherwise(walker),
                Some(function) if !targets.is_open => walker.invoke(function, args, site),
                Some(function) => {
                    if program.is_service(function) {
                        walker.doubts.insert(doubt.clone());
                    }
                    walker.guessing_callee(doubt.clone(), |walker| {
                        walker.invoke(function, args, site)
                    })
                }
            },
        );
        // Every implementation of one of the crate's traits returns what the trait says.
        let owner = site.owner.or(args.first()).map(Ty::peeled);
        let is_declared = |function: &Function| {
            let declared = function.trait_ref.as_ref();
            declared.is_some_and(|by| program.index.traits.contains_key(&by.path))
                && !function.is_async
                && !function
                    .result
                    .any(&|part| Some(part) == function.self_ty.as_ref())
        };
        if owner.is_some_and(|ty| !is_unknown(ty))
            && !program.any(targets, |found| !is_declared(found))
        {
            return self
                .latents
                .common(values[..targets.functions.len()].to_vec());
        }
        self.latents.common(values)
    }
}
