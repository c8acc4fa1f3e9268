//! The everyday jobs of the workbench, on the example shop.

use crate::browser::{Browser, labelled};
use crate::project::{Project, assert_has, assert_has_code};
use crate::server::Server;
use crate::workbench::serve;

const REMOVE: &str = "Cart::remove_item";
const DOWN: &str = "\u{e015}";
const MORE: &str = "
#[selftest::service]
pub fn share(cents: u32) -> f64 {
    f64::from(cents) / 4.0
}

#[selftest::service]
pub fn greeting(name: &str) -> String {
    name.trim().to_owned()
}

#[test]
fn calls() {
    share(2);
    greeting(\" \");
}
";

struct Shop {
    browser: Browser,
    _server: Server,
    url: String,
    project: Project,
}

fn test_called(title: &str) -> String {
    format!("//*[starts-with(@data-test, '{title}')]")
}

impl Shop {
    fn open() -> Shop {
        let project = Project::copy_of("examples/webshop");
        project.write("src/lib.rs", &(project.read("src/lib.rs") + MORE));
        project.selftest("generate", 0);
        let (_server, url) = serve(&project);
        let browser = Browser::start();
        browser.open(&url);
        Shop {
            browser,
            _server,
            url,
            project,
        }
    }

    fn solve(&self, service: &str, path: &str) {
        self.browser.press("Services");
        self.browser.click(&format!("//a[.='{service}']"));
        self.browser.fill("Path", path);
        self.browser.press("Solve");
    }

    /// What the last action said, and whether as `done`, as a `warning` or as an `error`.
    fn message(&self) -> String {
        self.browser.attribute_of("//*[@role='log']", "data-kind")
            + ": "
            + &self.browser.text_of("//*[@role='log']/pre")
    }

    fn failing(&self) -> usize {
        self.browser.press("Attention");
        self.browser
            .text_of("//*[contains(@class, 'tile ')]//strong")
            .parse()
            .unwrap()
    }

    fn a_solved_path_outlasts_back_and_becomes_an_operation(&self) {
        let browser = &self.browser;
        self.solve("Cart::view_cart", "TF");
        let input = browser.text_of("//pre[@class='statements']");
        assert_has(&input, "cart.add_item(&catalog, ");
        assert!(!input.contains("quantities"), "{input}");
        browser.press("Next");
        browser.expect("Step 2 of");
        browser.show("//button[.='Make an operation']");
        let scrolled = browser.evaluate("scrollY");
        assert_ne!(scrolled, 0);
        browser.press("Make an operation");
        browser.expect("Set and group");
        browser.go("back");
        browser.expect("Step 2 of");
        assert_eq!(browser.value_of("Path"), "TF");
        assert_eq!(browser.evaluate("scrollY"), scrolled);
        browser.go("forward");
        browser.press("Save");
        browser.press("Accept");
        assert_has(
            &self.project.read("selftest/cart.json"),
            r#""title": "view cart"#,
        );

        self.solve("Cart::new", "");
        browser.press("Make an operation");
        browser.press("Save");
        assert_has(&self.message(), "done: ");
    }

    fn a_reload_loses_nothing_and_discard_asks(&self) {
        let browser = &self.browser;
        browser.press("Tests");
        browser.fill("Search", "load_image");
        browser.click("//input[@type='checkbox']");
        browser.press("New operation");
        browser.fill("Name", "half done");
        browser.go("refresh");
        assert_eq!(browser.value_of("Name"), "half done");
        browser.press("Discard");
        browser.answer("dismiss");
        assert_eq!(browser.value_of("Name"), "half done");
        browser.press("Discard");
        browser.answer("accept");
        assert_eq!(browser.value_of("Name"), "");
        browser.press("Tests");
        assert_eq!(browser.value_of("Search"), "load_image");
        browser.expect("Run 1 selected");
        browser.press("Select none");
    }

    fn the_form_names_a_wrong_field_and_saves_at_the_first_click(&self) {
        let browser = &self.browser;
        browser.press("New operation");
        browser.fill("Add a call", DOWN);
        assert_eq!(
            browser.evaluate("document.querySelectorAll('.card').length"),
            1
        );
        browser.add_call("Cart::new");
        browser.add_call(REMOVE);
        browser.press("Save");
        assert_has(&self.message(), "error: Name: the operation has no name");
        browser.fill("Name", "nothing to remove");
        browser.fill(&format!("id of {REMOVE}"), "one");
        browser.choose(&format!("Check of {REMOVE}"), "is to be computed");
        browser.press("Save");
        assert_has(
            &self.message(),
            "error: `id` of call 2, `Cart::remove_item`",
        );
        assert_eq!(
            browser.evaluate("document.activeElement.ariaLabel"),
            format!("id of {REMOVE}")
        );
        browser.fill(&format!("id of {REMOVE}"), "ItemId(1)");
        browser.fill(&format!("Name of the result of {REMOVE}"), "was_there");
        browser.press("Save");
        assert_has(&self.message(), "done: ");
    }

    fn a_test_without_a_result_runs_no_other(&self) {
        let browser = &self.browser;
        browser.press("Tests");
        browser.fill("Search", "nothing to remove");
        assert_eq!(
            browser.text_of("//*[@data-key='run'][@disabled]"),
            "Run 0 tests"
        );
        browser.press("Accept");
        browser.press("Run 1 test");
        assert_eq!(self.message().matches("PASS").count(), 1);
    }

    fn the_editor_follows_each_decision(&self) {
        let (browser, expected) = (&self.browser, format!("Expected result of {REMOVE}"));
        browser.press("Edit");
        assert_eq!(browser.text_of("//*[@class='template']"), "ItemId()");
        assert_eq!(browser.value_of(&format!("id of {REMOVE}")), "1");
        browser.go("back");
        browser.press("Reject…");
        browser.press("Confirm");
        browser.press("Edit");
        assert_eq!(browser.value_of(&format!("Check of {REMOVE}")), "rejected");
        browser.expect("must not be");
        browser.go("back");
        browser.press("Correct…");
        browser.fill("What must it be?", "maybe");
        browser.press("Confirm");
        assert_has(&browser.text_of("//*[@role='alert']"), "`maybe`");
        assert_eq!(browser.value_of("What must it be?"), "maybe");
        browser.fill("What must it be?", "true");
        browser.press("Confirm");
        browser.press("Edit");
        assert_eq!(browser.value_of(&expected), "true");
        browser.fill(&expected, "false");
        browser.press("Save and run");
        assert_has(&self.message(), "PASS");
        assert_has_code(&self.project.suite(), "cart.remove_item(ItemId(1))");
    }

    fn a_decision_is_about_the_call_that_is_tested(&self) {
        let browser = &self.browser;
        browser.press("Tests");
        browser.fill("Search", "out_of_stock");
        browser.click("//summary");
        for button in ["Reject…", "Correct…"] {
            browser.press(button);
            assert_has(&browser.value_of("Result"), "add_item");
        }
        browser.press("Cancel");
        browser.fill("Search", "");
    }

    fn changes_are_accepted_by_their_cause_and_none_is_an_error(&self) {
        let (browser, project) = (&self.browser, &self.project);
        project.replace(
            "src/images.rs",
            "{}/{width}/{picture}",
            "{}/w{width}/{picture}",
        );
        project.replace("src/cart.rs", "Ok(held + qty)", "Ok(held + qty + 1)");
        project.replace("src/catalog.rs", "name.to_owned()", "name.to_uppercase()");
        project.replace("src/cart.rs", "} left", "} remain");
        project.replace("src/cart.rs", "at least one", "one or more");
        project.replace("src/cart.rs", "we do not sell", "we never sell");
        project.replace("src/cart.rs", "= 495", "= 595");
        project.replace("src/lib.rs", "/ 4.0", "/ 3.0");
        project.replace("src/lib.rs", "name.trim()", "name");
        browser.press("Refresh");
        let failing = self.failing();
        assert!(failing >= 11, "{failing}");
        browser.expect("off by about 0.167");
        assert_has(&browser.text_of(&test_called("greeting")), "expected\"\"");

        browser.click(&format!("{}//button[.='Accept']", test_called("share")));
        assert_has(&self.message(), "done: ");
        assert_eq!(self.failing(), failing - 1);

        let images = "//*[@class='cause'][starts-with(@data-key, 'src/images.rs')]";
        assert_has(&browser.text_of(images), "{}/w{width}/{picture}");
        browser.click(&format!("{images}//button[starts-with(., 'Accept all')]"));
        assert_has(&self.message(), "done: ");
        assert_has(&project.suite(), "example.com/w");
        assert_has(&project.selftest("review --list", 1), "Ok(held + qty + 1)");

        browser.click("//*[contains(@class, 'tile fails')]/a");
        browser.press("Select all");
        browser.click("//*[@data-key='batch']/*[@data-key='accept']");
        assert_has(&self.message(), "done: ");
        assert_eq!(self.failing(), 0);
    }

    fn every_page_has_the_data_of_after_an_action(&self) {
        let (browser, project) = (&self.browser, &self.project);
        project.write(
            "src/lib.rs",
            &project
                .read("src/lib.rs")
                .replacen("#[selftest", "\n\n\n\n\n#[selftest", 1),
        );
        browser.press("Services");
        browser.click("//a[.='share']");
        browser.click("//*[@data-test]//summary");
        browser.press("Delete");
        browser.answer("accept");
        assert_has(&browser.text_of("//figure"), "f64::from(cents) / 3.0");
        browser.expect("There is none.");
        browser.press("Attention");
        assert_has(
            &browser.text_of("//section[h2='No test calls these services']"),
            "share",
        );

        project.replace("src/lib.rs", "/ 3.0", "/ three");
        browser.press("Refresh");
        browser.expect("cannot find value `three`");
        assert_eq!(
            browser.evaluate("document.querySelectorAll('.tile').length"),
            0
        );
        project.replace("src/lib.rs", "/ three", "/ 3.0");
        browser.press("Refresh");
        assert_eq!(self.failing(), 0);
    }
}

#[test]
fn an_operation_is_solved_edited_and_ruled_on_and_no_work_is_lost() {
    let shop = Shop::open();
    shop.a_solved_path_outlasts_back_and_becomes_an_operation();
    shop.a_reload_loses_nothing_and_discard_asks();
    shop.the_form_names_a_wrong_field_and_saves_at_the_first_click();
    shop.a_test_without_a_result_runs_no_other();
    shop.the_editor_follows_each_decision();
    shop.browser.assert_no_errors();
}

#[test]
fn a_change_is_reviewed_and_no_page_keeps_old_data() {
    let shop = Shop::open();
    shop.a_decision_is_about_the_call_that_is_tested();
    shop.changes_are_accepted_by_their_cause_and_none_is_an_error();
    shop.every_page_has_the_data_of_after_an_action();
    shop.browser.open(&format!("{}#tests/100%", shop.url));
    shop.browser.go("refresh");
    shop.browser.show(&labelled("Search"));
    shop.browser.assert_no_errors();
}
