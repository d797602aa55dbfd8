//! Element trees: what each surface can draw.

use crate::Value;

/// An element: its type, the surfaces that have it (all, if none is named), and its props.
/// A prop that ends in `!` is required.
const ELEMENTS: &[(&str, &str, &str)] = &[
    (
        "Box",
        "",
        "key position top left right bottom anchor flexDirection flexGrow flexShrink flexWrap \
         alignItems alignSelf justifyContent gap columnGap rowGap width height minWidth minHeight \
         margin marginX marginY marginTop marginBottom marginLeft marginRight padding paddingX \
         paddingY paddingTop paddingBottom paddingLeft paddingRight borderStyle borderColor \
         borderDimColor backgroundColor overflow overflowX overflowY display mono blur",
    ),
    (
        "Text",
        "",
        "color backgroundColor dimColor size weight mono tabular bold italic underline \
         strikethrough inverse dir wrap maxLines",
    ),
    ("Button", "", "key! label! hotkey action plain dimColor variant role autoFocus"),
    ("Input", "", "key! label placeholder value submitLabel rows autoFocus"),
    ("Select", "", "key! label options! value autoFocus"),
    ("Link", "", "href! label"),
    ("Code", "", "source! language path startLine format wrap"),
    ("Markdown", "", "key text! dimColor pressableLinks"),
    ("Progress", "", "label! value max valueText color"),
    ("Image", "", "key source! columns rows alt!"),
    ("Raster", "terminal", "key! columns! rows! cells!"),
    ("Svg", "desktop mobile vscode", "source! alt! width height isInteractive"),
    ("Client", "terminal desktop", "key! module! props width height flexGrow autoFocus"),
    ("Shader", "desktop mobile", "module! values"),
];

fn is_on(surfaces: &str, surface: &str) -> bool {
    surfaces.is_empty() || surfaces.split(' ').any(|name| name == surface)
}

/// Each type of element, and whether `surface` has it.
pub fn elements(surface: &str) -> impl Iterator<Item = (&'static str, bool)> {
    ELEMENTS.iter().map(move |(name, surfaces, _)| (*name, is_on(surfaces, surface)))
}

/// Says why `surface` cannot draw a tree, if it cannot.
pub fn check(tree: &Value, surface: &str) -> Result<(), String> {
    check_node(tree, surface, false)
}

fn check_node(node: &Value, surface: &str, is_in_text: bool) -> Result<(), String> {
    let kind = match (node.as_str(), node.get("type").as_str()) {
        (Some(_), _) | (_, Some("engine")) => return Ok(()),

        (_, Some("Box")) if is_in_text => return Err("a Box cannot be inside a Text".to_owned()),
        (_, Some(kind)) => kind,
        (_, None) => {
            return Err(format!("a child must be an element or text, not {}", node.kind()));
        }
    };
    let found =
        ELEMENTS.iter().find(|(name, surfaces, _)| *name == kind && is_on(surfaces, surface));
    let (_, _, known) =
        found.ok_or_else(|| format!("the {surface} surface has no element {kind}"))?;
    let (props, known) = (node.get("props"), known.split_whitespace());
    let is_known = |key: &str| known.clone().any(|prop| prop.trim_end_matches('!') == key);
    if let Some((key, _)) = props.fields().iter().find(|(key, _)| !is_known(key)) {
        return Err(format!("a {kind} has no prop `{key}`"));
    }
    let mut required = known.clone().filter_map(|prop| prop.strip_suffix('!'));
    if let Some(key) = required.find(|key| props.get(key).is_undefined()) {
        return Err(format!("a {kind} needs the prop `{key}`"));
    }
    let mut children = node.get("children").items().iter();
    children.try_for_each(|child| check_node(child, surface, is_in_text || kind == "Text"))
}
