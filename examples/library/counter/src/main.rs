//! `LIBRARY=HOST:PORT counter USER BOOK…`

#[tokio::main]
async fn main() {
    let mut args = std::env::args().skip(1);
    let user = args.next().and_then(|user| user.parse().ok());
    let user = user.expect("give a user's number, and then the books");
    println!(
        "{:?}",
        counter::create_loan(&counter::client(), user, args.collect()).await
    );
}
