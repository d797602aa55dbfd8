//! The text of a script: blocks with a blank line between them, each of orders, `----` and a transcript.

/// One unindented line, and the indented ones below it.
pub struct Order {
    pub verb: String,
    pub rest: String,
    pub body: String,
}

impl Order {
    /// The first word after the verb, and what follows it.
    pub fn split(&self) -> (&str, &str) {
        self.rest.split_once(' ').unwrap_or((&self.rest, ""))
    }
}

pub struct Block {
    /// As written, comments included.
    pub source: String,
    pub orders: Vec<Order>,
}

pub fn parse(text: &str) -> Vec<Block> {
    let block = |text: &str| {
        let source = text.split("\n----").next().unwrap().trim_end().to_owned();
        let mut orders = Vec::<Order>::new();
        for line in source.lines().filter(|line| !line.starts_with('#')) {
            if let Some(indented) = line.strip_prefix("  ") {
                orders.last_mut().expect("an order before an indented line").body +=
                    &format!("{indented}\n");
            } else {
                let (verb, rest) = line.split_once(' ').unwrap_or((line, ""));
                orders.push(Order {
                    verb: verb.to_owned(),
                    rest: rest.to_owned(),
                    body: String::new(),
                });
            }
        }
        Block { source, orders }
    };
    text.split("\n\n").map(block).collect()
}
