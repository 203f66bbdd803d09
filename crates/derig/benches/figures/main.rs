//! `cargo bench [-- PART…]`: the figures of the manual, as Markdown tables.

mod churn;
mod controller;
mod crowd;
mod dumps;
mod external;
mod large;
mod speed;
mod support;

type Part = (&'static str, fn() -> String);

const PARTS: &[Part] = &[
    ("speed", speed::near),
    ("distant", speed::far),
    ("churn", churn::table),
    ("external", external::table),
    ("previews", crowd::previews),
    ("bystander", crowd::bystander),
    ("cluster", large::many_objects),
    ("kinds", large::many_kinds),
    ("dumps", dumps::table),
    ("controller", controller::table),
];

fn main() {
    let wanted: Vec<String> = std::env::args()
        .skip(1)
        .filter(|word| word != "--bench")
        .collect();
    if let Some(unknown) = wanted
        .iter()
        .find(|word| PARTS.iter().all(|(name, _)| name != word))
    {
        let names: Vec<&str> = PARTS.iter().map(|(name, _)| *name).collect();
        eprintln!(
            "there is no part {unknown:?}; choose from {}",
            names.join(", ")
        );
        std::process::exit(2);
    }
    let chosen = PARTS
        .iter()
        .filter(|(name, _)| wanted.is_empty() || wanted.iter().any(|word| word == name));
    let tables: Vec<String> = chosen
        .map(|(name, measure)| format!("\n## {name}\n\n{}", measure()))
        .collect();
    println!("{}", tables.concat());
}
