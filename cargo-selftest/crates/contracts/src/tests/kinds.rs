//! Each kind of finding, beside what looks like it and is none.

use super::{check, consumer, provider};

const RESERVE: &str = "pub fn reserve(&self, qty: u32) -> Result<u32, String>;";

fn ordering(guard: &str) -> String {
    consumer(
        RESERVE,
        "qty: u32",
        &format!("if {guard} {{ return None }} c.reserve(qty).ok()"),
    )
}

/// It also refuses what is out of stock.
fn warehouse(rule: &str) -> String {
    provider(
        "stock: u32, premium: bool",
        &format!(
            "pub fn reserve(&mut self, qty: u32) -> Result<u32, String> {{
        if {rule} {{ return Err(format!(\"not {{qty}}\")) }}
        self.stock = self.stock.checked_sub(qty).ok_or(\"out of stock\")?;
        Ok(self.stock) }}"
        ),
    )
}

#[test]
fn a_limit_on_both_sides_must_be_the_same() {
    let consumer = ordering("qty == 0 || qty > 100");
    check(&consumer, &warehouse("!(1..=100).contains(&qty)"), &[]);
    check(
        &consumer,
        &warehouse("qty < 1 || qty >= 100"),
        &[r#"refused: "qty":100,"stock":100"#],
    );
    check(
        &consumer,
        &warehouse("qty < 1 || qty > 101"),
        &[r#"drift: "qty":101…is_err()"#],
    );
    check(
        &consumer,
        &warehouse("qty < 1 || qty > 100 || (qty > 10 && !self.premium)"),
        &[r#"refused: "premium":false,"qty":11"#],
    );
}

#[test]
fn a_refusal_that_the_consumer_has_no_rule_on_is_no_finding() {
    check(&ordering("qty > 100"), &warehouse("false"), &[]);
    check(&ordering("qty > 100"), &warehouse("self.premium"), &[]);
    check(
        &ordering("qty > 100"),
        &warehouse("qty > 5 && qty > self.stock"),
        &[],
    );
    check(&ordering("false"), &warehouse("qty > 100"), &[]);
    check(
        &consumer(
            RESERVE,
            "qty: u32",
            "if qty > 9 { println!(\"many\") } c.reserve(qty).ok()",
        ),
        &warehouse("qty > 100"),
        &[],
    );
}

#[test]
fn a_constant_of_the_fixture_is_a_setting_unless_something_changes_it() {
    let with = |body: &str| {
        format!("pub struct P {{ most: u32 }} #[selftest::fixture] pub fn new() -> P {{ P {{ most: 50 }} }}
        #[selftest::component(provides = \"p\")] impl P {{ pub fn reserve(&mut self, qty: u32) -> Result<u32, String> {{
        if qty > self.most {{ return Err(String::new()) }} {body}; Ok(0) }} }}")
    };
    check(&ordering("qty > 100"), &with(""), &[r#"refused: "qty":51"#]);
    check(&ordering("qty > 100"), &with("self.most -= qty"), &[]);
}

#[test]
fn a_clamp_and_a_constant_are_constraints() {
    check(
        &consumer(RESERVE, "qty: u32", "c.reserve(qty.min(100)).ok()"),
        &warehouse("qty > 100"),
        &[],
    );
    check(
        &consumer(RESERVE, "qty: u32", "c.reserve(qty.min(100)).ok()"),
        &warehouse("qty > 99"),
        &[r#"refused: "qty":100"#],
    );
    check(
        &consumer(
            RESERVE,
            "big: bool",
            "c.reserve(if big { 500 } else { 5 }).ok()",
        ),
        &warehouse("qty > 99"),
        &[r#"refused: "qty":500,"stock":500"#],
    );
}

#[test]
fn an_operation_that_never_succeeds_is_unreachable() {
    let fixed = consumer(RESERVE, "", "c.reserve(500).unwrap()");
    check(
        &fixed,
        &warehouse("qty > 99"),
        &[r#"unreachable: "qty":500,"stock":500…is_ok()"#],
    );
    check(
        &ordering("false"),
        &provider(
            "",
            "pub fn reserve(&self, qty: u32) -> Result<u32, String> { unimplemented!() }",
        ),
        &["unreachable: not implemented"],
    );
    check(
        &ordering("qty > 9"),
        &warehouse("qty < 50"),
        &["unreachable", r#"drift: "qty":50"#],
    );
}

#[test]
fn a_fixture_that_lacks_the_data_leaves_it_unverified() {
    let provider = "pub struct P { items: std::collections::HashMap<u32, u32> } #[selftest::fixture] pub fn new() -> P { P { items: Default::default() } }
        #[selftest::component(provides = \"p\")] impl P { pub fn reserve(&self, qty: u32) -> Result<u32, String> {
        if qty == 0 { return Err(String::new()) } self.items.get(&qty).copied().ok_or(String::new()) } }";
    check(&ordering("qty == 0"), provider, &["unverified: fixture"]);
}

#[test]
fn a_panic_counts_only_if_the_consumer_can_cause_it() {
    let dividing = provider(
        "stock: u32",
        "pub fn reserve(&self, qty: u32) -> Result<u32, String> { Ok(self.stock / qty) }",
    );
    check(&ordering("qty == 0"), &dividing, &[]);
    check(
        &ordering("qty > 10"),
        &dividing,
        &[r#"panics: divide by zero…"qty":0"#],
    );
}

#[test]
fn an_answer_on_which_the_consumer_panics_is_unhandled() {
    check(
        &consumer(RESERVE, "qty: u32", "c.reserve(qty).unwrap()"),
        &warehouse("false"),
        &["unhandled: .is_ok()"],
    );
    let counting = consumer(
        RESERVE,
        "qty: u32",
        "let left = c.reserve(qty).ok()?; assert!(left <= 1000)",
    );
    check(
        &counting,
        &warehouse("false"),
        &["unhandled: is_ok_and(|it| *it >= 1001)"],
    );
    check(&counting, &warehouse("self.stock > 1000"), &[]);
    // The consumer's own overflow has nothing to do with the answer.
    check(
        &consumer(
            RESERVE,
            "qty: u32",
            "c.reserve(qty).ok()?; let _ = qty * 1000",
        ),
        &warehouse("false"),
        &[],
    );
    // A witness has only the first kind that fits.
    let sure = consumer(
        RESERVE,
        "qty: u32",
        "if qty > 9 { return None } c.reserve(qty).unwrap()",
    );
    check(
        &sure,
        &provider(
            "",
            "pub fn reserve(&self, qty: u32) -> Result<u32, String> { if qty >= 9 { Err(String::new()) } else { Ok(0) } }",
        ),
        &["refused"],
    );
}

#[test]
fn a_guarded_answer_shares_the_state_that_it_reveals() {
    let bank = |rule: &str| {
        provider(
            "funds: u64, frozen: bool",
            &format!(
                "pub fn funds(&self) -> u64 {{ self.funds }}
        pub fn is_open(&self) -> bool {{ if self.frozen {{ false }} else {{ true }} }}
        pub fn take(&mut self, sum: u64) -> Option<()> {{ if {rule} {{ return None }} Some(()) }}"
            ),
        )
    };
    let client = "pub fn funds(&self) -> u64; pub fn is_open(&self) -> bool; pub fn take(&self, sum: u64) -> Option<()>;";
    let careful = consumer(client, "sum: u64", "if sum <= c.funds() { c.take(sum)?; }");
    check(
        &careful,
        &bank("sum > self.funds || self.frozen || sum == 7"),
        &[],
    );
    check(&careful, &bank("sum >= self.funds"), &["refused"]);
    let asking = consumer(client, "sum: u64", "if c.is_open() { c.take(sum)?; }");
    check(&asking, &bank("self.frozen || sum > self.funds"), &[]);
    check(
        &asking,
        &bank("self.frozen && sum > 9"),
        &[r#"drift: "frozen":true"#],
    );
}

#[test]
fn later_calls_see_what_earlier_ones_did_and_said() {
    let client = "pub fn open(&self) -> u32; pub fn close(&self, id: u32) -> bool;";
    let files = |id: &str| {
        format!("#[derive(Default)] pub struct P {{ open: Vec<bool> }} #[selftest::component(provides = \"p\")] impl P {{
        pub fn open(&mut self) -> u32 {{ self.open.push(true); {id} }}
        pub fn close(&mut self, id: u32) -> bool {{ self.open[id as usize] }} }}")
    };
    let consumer = consumer(client, "", "let id = c.open(); c.close(id)");
    check(&consumer, &files("self.open.len() as u32 - 1"), &[]);
    check(
        &consumer,
        &files("self.open.len() as u32"),
        &["unreachable: P::default()…open() != 1…close(1)"],
    );
}

#[test]
fn texts_and_lists_are_followed() {
    let client = "pub fn add(&self, name: &str, tags: Vec<String>) -> Option<()>;";
    let shelf = |rule: &str| {
        provider(
            "",
            &format!(
                "pub fn add(&self, name: String, tags: &[String]) -> Option<()> {{ if {rule} {{ None }} else {{ Some(()) }} }}"
            ),
        )
    };
    let direct = consumer(
        client,
        "name: String, tags: Vec<String>",
        "if name.is_empty() || name.len() > 30 || tags.len() > 5 { return None } c.add(&name, tags)",
    );
    check(
        &direct,
        &shelf("name.is_empty() || name.len() > 30 || tags.len() > 5"),
        &[],
    );
    check(
        &direct,
        &shelf("name.is_empty() || name.len() >= 30 || tags.len() > 5"),
        &["refused: aaaaaaaaaaaaaaaaaaaaaaaaaaaaaa"],
    );
    check(
        &direct,
        &shelf("name.is_empty() || name.len() > 30 || tags.iter().count() > 4"),
        &[r#"refused: ["","","","",""]"#],
    );
    let rebuilt = |guard: &str| {
        consumer(
            client,
            "tags: &[&str]",
            &format!(
                "if {guard} {{ return None }} c.add(\"x\", tags.iter().map(|tag| tag.to_string()).collect())"
            ),
        )
    };
    check(&rebuilt("false"), &shelf("tags.len() > 1"), &[]);
    check(
        &rebuilt("tags.len() > 8"),
        &shelf("tags.len() > 7"),
        &["refused"],
    );
    let choosy = consumer(
        client,
        "name: &str",
        "if name != \"eur\" && name != \"usd\" { return None } c.add(name, Vec::new())",
    );
    check(
        &choosy,
        &shelf("!matches!(name.as_str(), \"usd\" | \"eur\")"),
        &[],
    );
    check(
        &choosy,
        &shelf("name != \"eur\""),
        &[r#"refused: "name":"usd""#],
    );
}

#[test]
fn a_guard_in_a_loop_is_about_its_own_item() {
    let each = consumer(
        RESERVE,
        "all: Vec<u32>",
        "for qty in all { if qty > 100 { continue } _ = c.reserve(qty); }",
    );
    check(&each, &warehouse("qty > 100"), &[]);
    check(&each, &warehouse("qty > 99"), &[r#"refused: "qty":100"#]);
}

#[test]
fn an_order_that_was_taken_reveals_nothing_of_the_next() {
    check(
        &consumer(
            RESERVE,
            "all: Vec<u32>",
            "for qty in all { c.reserve(qty).ok()?; }",
        ),
        &warehouse("false"),
        &[],
    );
}

#[test]
fn a_variant_is_an_argument_too() {
    let types = "pub enum Speed { Slow, Fast, Instant }";
    let client = "pub fn ship(&self, speed: Speed) -> Option<()>;";
    let post = |rule: &str| {
        provider(
            "",
            &format!(
                "pub fn ship(&self, speed: Speed) -> Option<()> {{ match speed {{ {rule} => None, _ => Some(()) }} }}"
            ),
        ) + types
    };
    let consumer = consumer(
        client,
        "speed: Speed",
        "if matches!(speed, Speed::Instant) { return None } c.ship(speed)",
    ) + types;
    check(&consumer, &post("Speed::Instant"), &[]);
    check(
        &consumer,
        &post("Speed::Instant | Speed::Fast"),
        &[r#"refused: "speed":"Fast""#],
    );
}

#[test]
fn the_sender_of_a_message_cannot_handle_a_refusal() {
    let sending = |guard: &str| {
        consumer(
            "#[selftest::external(operation = \"orders\")] pub fn send(&self, qty: u32) -> std::io::Result<()>;",
            "qty: u32",
            &format!("if {guard} {{ return None }} c.send(qty).unwrap()"),
        )
    };
    let handler = provider(
        "stock: u32",
        "#[selftest::service(operation = \"orders\")] pub fn on(&self, qty: u32) -> Result<u8, String> { if qty == 0 || qty > self.stock { Err(String::new()) } else { Ok(1) } }",
    );
    check(&sending("qty == 0"), &handler, &[]);
    check(&sending("false"), &handler, &[r#"refused: "qty":0"#]);
}

#[test]
fn what_is_not_followed_is_never_compatible() {
    check(
        &ordering("qty > 9"),
        &warehouse("other::check(qty)"),
        &["unverified: `other::check`"],
    );
    let dividing = provider(
        "stock: u32",
        "pub fn reserve(&self, qty: u32) -> Result<u32, String> { Ok(self.stock / qty) }",
    );
    check(
        &ordering("other::check(qty)"),
        &dividing,
        &["unverified: divide", "unverified: the consumer's `run`"],
    );
    check(&ordering("other::is_closed() || qty == 0"), &dividing, &[]);
    let then = |rest: &str| {
        consumer(
            RESERVE,
            "qty: u32",
            &format!("let left = c.reserve(qty).ok()?; {rest}"),
        )
    };
    check(&then("other::save(qty)?"), &warehouse("false"), &[]);
    check(
        &then("other::save(left).unwrap()"),
        &warehouse("false"),
        &["unverified: unwraps"],
    );
}

/// The consumer has this body, and the provider that one. Each has a `name` of this type.
#[track_caller]
fn check_sent(ty: &str, sender: &str, body: &str, expected: &[&str]) {
    let set = format!("pub fn set(&self, name: {ty}) -> Option<()>");
    check(
        &consumer(&format!("{set};"), &format!("name: {ty}"), sender),
        &provider("", &format!("{set} {{ {body}; Some(()) }}")),
        expected,
    );
}

#[track_caller]
fn check_name(guard: &str, body: &str, expected: &[&str]) {
    check_sent("&str", &(refusing(guard) + "c.set(name)"), body, expected);
}

fn refusing(rule: &str) -> String {
    format!("if {rule} {{ return None }}")
}

#[test]
fn characters_are_not_bytes() {
    let (many, wide) = ("name.chars().count() > 255", "name.len() > 255");
    check_name(many, &refusing(wide), &["refused: 😀"]);
    check_name(wide, &refusing(many), &["drift"]);
    check_name(many, &refusing(many), &[]);
    check_name(many, &refusing("name.len() > 1020"), &["drift"]);
    check_name(
        many,
        &refusing("name.len() >= 1020"),
        &["refused: 😀", "drift"],
    );
    let ascii = "!name.chars().all(|c| c.is_ascii_digit()) || name.chars().count() < 3";
    check_name(
        ascii,
        &refusing(&ascii.replace("chars().count()", "len()")),
        &[],
    );
}

#[test]
fn what_lies_past_the_bound_on_a_loop_is_tried_or_unverified() {
    let counted = "name.chars().filter(|_| true).count() > 100";
    check_name(counted, &refusing("name.len() > 100"), &["unverified"]);
    check_name("name.len() > 200", &refusing(counted), &["refused"]);
    let bytes = "name.bytes().filter(|_| true).count() > 100";
    check_name("name.len() > 100", &refusing(bytes), &[]);
    let copy = "let (mut all, mut at) = ([0u8; 256], 0); for byte in name.bytes() { all[at] = byte; at += 1; }";
    check_name("false", copy, &["panics: out of bounds"]);
    check_name("name.len() > 256", copy, &[]);
    let letters = "!name.bytes().all(|byte| byte.is_ascii_lowercase())";
    check_name(letters, &refusing(letters), &[]);
    check_name(letters, copy, &["unverified: out of bounds"]);
}

#[test]
fn each_kind_of_item_is_repeated() {
    let wide = refusing("name.len() > 20");
    check_name("name.split(' ').count() > 60", &wide, &["unverified"]);
    let start = "c.set(&name.chars().take(20).collect::<String>())";
    check_sent("&str", start, &wide, &["refused"]);
    let sevens = "assert!(name.iter().filter(|n| **n == 7).count() < 45)";
    check_sent(
        "&[u8]",
        &(refusing("name.len() > 50") + "c.set(name)"),
        sevens,
        &["panics"],
    );
    let sum = "let mut sum = 0u16; for n in name { sum += *n }";
    let small = |most: u32| {
        refusing(&format!(
            "name.len() > {most} || name.iter().any(|n| *n > 300)"
        )) + "c.set(name)"
    };
    check_sent("&[u16]", &small(200), sum, &[]);
    check_sent("&[u16]", &small(250), sum, &["unverified: overflow"]);
}

#[test]
fn a_limit_that_takes_many_calls_to_reach_is_never_compatible_unseen() {
    let consumer = consumer(
        "pub fn count(&self) -> u32; pub fn add(&self) -> Result<(), String>;",
        "",
        "if c.count() >= 10 { return None } c.add().ok()",
    );
    let provider = |limit: u32| {
        format!(
            "pub struct P {{ count: u32 }} #[selftest::component(provides = \"p\")] impl P {{
            pub fn new() -> P {{ P {{ count: 0 }} }}
            pub fn count(&self) -> u32 {{ self.count }}
            pub fn add(&mut self) -> Result<(), String> {{
                if self.count >= {limit} {{ return Err(String::new()) }}
                self.count += 1;
                Ok(()) }} }}"
        )
    };
    check(&consumer, &provider(10), &[]);
    check(
        &consumer,
        &provider(8),
        &["unverified: `add` may refuse a call in a state that no test can make"],
    );
}
