extern crate selftest_macros as selftest;

#[selftest::component]
fn function() {}

#[selftest::service]
struct Cart;

#[selftest::fixture]
const LIMIT: u8 = 1;

#[selftest::skip]
impl Cart {}

trait Store {
    #[selftest::service]
    fn without_body(&self);
}

selftest::mount!("cart.rs");

fn main() {
    let _ = (function, Cart, LIMIT, <dyn Store>::without_body);
}
