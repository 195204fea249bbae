//! One field with its doc comment and its `#[setting(...)]`.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Attribute, Error, Expr, ExprLit, Fields, Ident, Lit, LitStr, Type, ext::IdentExt, parse_quote};

/// The keys that are passed on as fields of `Flags`.
const FLAGS: [&str; 4] = ["fixed", "staging", "page", "hidden"];

pub struct Field {
    pub ident: Ident,
    pub ty: Type,
    pub default: Expr,
    pub is_flattened: bool,
    pub is_skipped: bool,
    pub rebuilds: bool,
    name: String,
    doc: String,
    limits: Expr,
    flags: Vec<Ident>,
}

impl Field {
    pub fn parse_all(fields: &Fields) -> syn::Result<Vec<Self>> {
        fields.iter().map(Self::parse).collect()
    }

    fn parse(source: &syn::Field) -> syn::Result<Self> {
        let unnamed = || Error::new_spanned(source, "a setting needs a name");
        let ident = source.ident.clone().ok_or_else(unnamed)?;
        let mut field = Self {
            name: ident.unraw().to_string(),
            ident,
            ty: source.ty.clone(),
            default: parse_quote!(Default::default()),
            is_flattened: false,
            is_skipped: false,
            rebuilds: false,
            doc: doc(&source.attrs),
            limits: parse_quote!(NO_LIMITS),
            flags: Vec::new(),
        };
        if field.doc.is_empty() {
            return Err(Error::new_spanned(source, "a setting needs a doc comment"));
        }
        for attribute in source
            .attrs
            .iter()
            .filter(|attribute| attribute.path().is_ident("setting"))
        {
            attribute.parse_nested_meta(|meta| {
                let key = meta.path.require_ident()?;
                match key.to_string().as_str() {
                    "default" => field.default = meta.value()?.parse()?,
                    "limits" => field.limits = meta.value()?.parse()?,
                    "rename" => field.name = meta.value()?.parse::<LitStr>()?.value(),
                    "flatten" => field.is_flattened = true,
                    "skip" => field.is_skipped = true,
                    "rebuild" => field.rebuilds = true,
                    flag if FLAGS.contains(&flag) => field.flags.push(key.clone()),
                    _ => return Err(meta.error("there is no such key for a setting")),
                }
                Ok(())
            })?;
        }
        Ok(field)
    }

    pub fn name(&self) -> String {
        self.name.clone()
    }

    /// A statement that adds it to the schema's list `fields`.
    fn declaration(&self) -> TokenStream {
        let Self {
            ty,
            default,
            doc,
            limits,
            flags,
            ..
        } = self;
        let name = self.name();
        if self.is_flattened {
            return quote!(fields.extend(flattened::<#ty>(|| #default)););
        }
        quote!(fields.push(Field::new::<#ty>(#name, #doc, || #default, #limits, Flags { #(#flags: true,)* ..Flags::NONE }));)
    }
}

/// An expression for the `Record` of a struct or a variant.
pub fn record<'a>(name: &Ident, attributes: &[Attribute], fields: impl IntoIterator<Item = &'a Field>) -> TokenStream {
    let name = name.to_string();
    let doc = doc(attributes);
    let declarations = fields.into_iter().map(Field::declaration);
    quote!({
        #[allow(unused_mut)]
        let mut fields = Vec::new();
        #(#declarations)*
        Record::new(#name, #doc, fields)
    })
}

/// The first paragraph of a doc comment. Any others are for programmers alone.
fn doc(attributes: &[Attribute]) -> String {
    let line = |attribute: &Attribute| match &attribute.meta.require_name_value().ok()?.value {
        Expr::Lit(ExprLit {
            lit: Lit::Str(text), ..
        }) if attribute.path().is_ident("doc") => Some(text.value()),
        _ => None,
    };
    attributes
        .iter()
        .filter_map(line)
        .take_while(|line| !line.is_empty())
        .collect()
}
