//! The attribute of `sgx-bench-api`. It has no dependencies, so that it builds in a second.

use proc_macro::{Delimiter, Group, Ident, Span, TokenStream, TokenTree};

const OPTIONS: &str = "the options are `sizes = [A, B]`, `bytes = N`, `input = N`, `output = N`, \
                       `batch = N` and `check`. A number of bytes may also be `size`";

/// A compile error, and where to show it.
type Error = (Span, &'static str);

/// Marks a function as a benchmark. The documentation of `sgx_bench_api` describes the options.
#[proc_macro_attribute]
pub fn bench(options: TokenStream, mut function: TokenStream) -> TokenStream {
    let registration = register(options, function.clone()).unwrap_or_else(|(span, message)| {
        let error = code(&format!("compile_error!({message:?});")).into_iter();
        let placed = error.map(|mut token| {
            token.set_span(span);
            token
        });
        placed.collect()
    });
    function.extend(registration);
    function
}

fn code(text: &str) -> TokenStream {
    text.parse().expect("the macro's own code is valid")
}

fn group(delimiter: Delimiter, inside: TokenStream) -> TokenStream {
    TokenTree::from(Group::new(delimiter, inside)).into()
}

/// The function's name, and whether it takes a parameter.
fn signature(function: TokenStream) -> Result<(Ident, bool), Error> {
    let mut tokens = function.into_iter().map(|token| match token {
        // A name that came through a `macro_rules!` fragment may be wrapped in an invisible group.
        TokenTree::Group(group) if group.delimiter() == Delimiter::None => {
            group.stream().into_iter().next().unwrap_or(group.into())
        }
        other => other,
    });
    tokens.find(|token| token.to_string() == "fn");
    match (tokens.next(), tokens.next()) {
        (Some(TokenTree::Ident(name)), Some(TokenTree::Group(parameters))) => {
            Ok((name, !parameters.stream().is_empty()))
        }
        (Some(name), _) => Err((name.span(), "a benchmark cannot be generic")),
        _ => Err((Span::call_site(), "this attribute belongs on a function")),
    }
}

fn register(options: TokenStream, function: TokenStream) -> Result<TokenStream, Error> {
    let (name, takes_size) = signature(function)?;
    let options: Vec<TokenTree> = options.into_iter().collect();
    let (mut seen, mut calls) = (Vec::new(), TokenStream::new());
    let mut use_of_size = None;
    for option in options.split(|token| token.to_string() == ",") {
        let Some((key, rest)) = option.split_first() else {
            continue;
        };
        let value = match rest {
            [equals, value @ ..] if equals.to_string() == "=" && !value.is_empty() => {
                Some(value.iter().cloned().collect::<TokenStream>())
            }
            _ => None,
        };
        let word = key.to_string();
        if seen.contains(&word) {
            return Err((key.span(), "this option is given twice"));
        }
        let argument = match (word.as_str(), value) {
            ("check", None) if rest.is_empty() => TokenStream::new(),
            ("bytes" | "input" | "output", Some(value)) if value.to_string() == "size" => {
                use_of_size = Some(key.span());
                code("sgx_bench_api::__private::SIZE")
            }
            ("bytes" | "input" | "output" | "batch", Some(value)) => value,
            ("sizes", Some(value)) => [code("&"), value].into_iter().collect(),
            _ => return Err((key.span(), OPTIONS)),
        };
        let method = code(&format!(".{word}"));
        calls.extend([method, group(Delimiter::Parenthesis, argument)]);
        seen.push(word);
    }

    let has = |option: &str| seen.iter().any(|word| word == option);
    if let (Some(span), false) = (use_of_size, has("sizes")) {
        return Err((span, "`size` needs `sizes = [A, B]`"));
    }
    let size = match (has("sizes"), takes_size) {
        (true, true) => "size",
        (false, false) => "",
        (true, false) => {
            return Err((
                name.span(),
                "with `sizes`, the function takes the size as a `usize`",
            ))
        }
        (false, true) => {
            return Err((
                name.span(),
                "a function with a parameter needs `sizes = [A, B]`",
            ))
        }
    };
    let wrapper = if has("check") { "checked" } else { "unchecked" };
    let label = name.to_string();
    let mut arguments = code(&format!("{:?},", label.trim_start_matches("r#")));
    arguments.extend([TokenTree::from(name)]);
    arguments.extend([code(&format!(", {wrapper}, ({size}),")), calls]);
    Ok([
        code("sgx_bench_api::__register!"),
        group(Delimiter::Brace, arguments),
    ]
    .into_iter()
    .collect())
}
