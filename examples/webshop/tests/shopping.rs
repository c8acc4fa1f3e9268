//! A day in the shop. It makes thousands of calls and checks little, as real traffic would.

use webshop::{Cart, Catalog, ImageUtility, ItemId};

fn catalog() -> Catalog {
    let mut catalog = Catalog::new();
    catalog.add("Teapot", 2_500, 3, Some("teapot.png"));
    catalog.add("Green tea", 450, 20, None);
    catalog.add("Tea cosy", 1_200, 0, Some("cosy.png"));
    catalog
}

#[test]
fn no_customer_pays_less_than_the_goods_cost() {
    let images = ImageUtility::new("https://images.example.com/");
    for customer in 0..400_u32 {
        let (catalog, mut cart) = (catalog(), Cart::new());
        for visit in 0..customer % 4 {
            let id = ItemId((customer / 4 + visit * (customer / 20)) % 4 + 1);
            if let Err(error) = cart.add_item(&catalog, id, (customer / 16 + 2 * visit) % 5) {
                assert!(!error.to_string().is_empty());
            }
        }
        if customer % 7 == 0 {
            cart.remove_item(ItemId(2));
        }
        let page = cart.view_cart(&catalog, &images);
        assert!(page.total_cents >= page.lines.iter().map(|line| line.cents).sum());
        assert_eq!(page.lines.is_empty(), cart.item_count() == 0);
    }
}

#[test]
fn search_finds_only_what_is_in_stock() {
    assert_eq!(catalog().search("TEA"), [ItemId(1), ItemId(2)]);
    assert_eq!(catalog().search("coffee"), []);
}

#[test]
fn pictures_are_never_narrower_than_asked_if_that_can_be_helped() {
    let images = ImageUtility::new("https://images.example.com");
    for width in 0..1_100 {
        assert!(images.load_image("teapot.png", width).width >= width.min(1_024));
    }
}
