//! Runs the code that a value holds: when it is called, or when code out of sight may call it.

use selftest_base::ty::Ty;

use super::calls::{Args, Site};
use super::futures;
use super::latent::Latent;
use super::library::iterators::{self, Pull};
use super::types::{bounds, innermost};
use super::walker::{Scope, Walker};
use crate::index::body::Code;

impl<'a> Walker<'a> {
    /// Calls a value. `text` is how the source names it.
    pub fn apply(&mut self, callee: &Ty, args: Vec<Ty>, text: &str, expected: &Ty) -> Ty {
        let callee = innermost(self.program.index, callee);
        self.step(|walker| match walker.latents.get(&callee).as_deref() {
            Some(Latent::Closure(code, scope)) if code.is_async => {
                walker.latents.add(Latent::Block(code, scope.clone(), args))
            }
            Some(Latent::Closure(code, scope)) => {
                walker.run_closure(code, scope, &args, text, expected)
            }
            Some(Latent::Function(item, scope)) => {
                let outer = std::mem::replace(&mut walker.scope, scope.clone());
                let value = walker.call_item(item, Args::Given(args), Site::new(text, expected));
                walker.scope = outer;
                value
            }
            Some(Latent::Either(options)) => {
                let values = walker.one_of(options, |walker, option| {
                    walker.apply(option, args.clone(), text, expected)
                });
                walker.latents.merged(values)
            }
            _ => walker.apply_unknown(&callee, args, text),
        })
    }

    fn apply_unknown(&mut self, callee: &Ty, mut args: Vec<Ty>, text: &str) -> Ty {
        self.doubt(match text.strip_suffix("()") {
            Some(method) => format!("it gives `{method}` a closure that is not known"),
            None => format!("it calls the closure `{text}`"),
        });
        args.push(callee.clone());
        self.release(&args, text);
        self.run_escaped();
        let signature = match callee {
            Ty::FnPointer(signature) => Some(&**signature),
            _ => bounds(callee)
                .iter()
                .find_map(|bound| bound.callable.as_ref()),
        };
        signature.map_or_else(Ty::unknown, |signature| signature.output.clone())
    }

    pub fn run_closure(
        &mut self,
        code: &'a Code,
        scope: &Scope<'a>,
        args: &[Ty],
        text: &str,
        expected: &Ty,
    ) -> Ty {
        let walk = |walker: &mut Self| walker.inline(code, scope.clone(), args, expected);
        match self.times_active(code) {
            0 => walk(self),
            1 => self.guessing(format!("`{text}` is recursive"), |walker| {
                let (services, value) = walker.aside(walk);
                walker.graph.star(&services);
                value
            }),
            _ => Ty::unknown(),
        }
    }

    /// Code that is not known may be any that the walk has lost sight of.
    pub fn run_escaped(&mut self) {
        let escaped = std::mem::take(&mut self.latents.escaped);
        self.guessing("it may run code that it stored".to_owned(), |walker| {
            walker.any_of(&escaped, Self::exercise);
        });
        self.latents.escape(&escaped);
    }

    /// Gives values to a function that is not followed, and returns its result. It may run the
    /// code in them any number of times, and so may what it returns.
    pub fn release(&mut self, values: &[Ty], function: &str) -> Ty {
        let latents = self.latents.all_in(values);
        if latents.is_empty() {
            return Ty::unknown();
        }
        let doubt = format!("it is not known how often `{function}` runs what it is given");
        self.guessing(doubt, |walker| walker.any_of(&latents, Self::exercise));
        self.latents.add(Latent::Held(function.to_owned(), latents))
    }

    /// Runs one round of the code in a value.
    fn exercise(&mut self, value: &Ty) -> Ty {
        self.step(|walker| {
            let made = match walker.latents.get(value).as_deref() {
                Some(Latent::Closure(..) | Latent::Function(..)) => {
                    vec![walker.apply(value, Vec::new(), "a closure", &Ty::unknown())]
                }
                Some(Latent::Block(..) | Latent::Call(..)) => {
                    // A future may be dropped half way.
                    let (services, output) =
                        walker.aside(|walker| futures::wait_for(walker, value));
                    walker.graph.star(&services);
                    vec![output]
                }
                Some(Latent::Adaptor(..)) => vec![iterators::pull_once(walker, value, Pull::ANY)],
                Some(Latent::Either(parts) | Latent::Held(_, parts)) => parts.clone(),
                None => Vec::new(),
            };
            walker.any_of(&walker.latents.all_in(&made), Self::exercise);
            Ty::UNIT
        })
    }
}
