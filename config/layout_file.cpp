// The order of lines does not matter: all entities are read first, and then linked.
#include "config/layout_file.hpp"

#include <algorithm>
#include <map>

#include "config/sequences.hpp"
#include "messages/nodeset.hpp"

namespace muster::layouts {
namespace {

/// A token Enclosed=, which is expanded once all entities are known.
struct enclosure {
  token given;
  std::vector<entity_id> parents;
};

/// Names with the same fault, which make one line of the error.
class alike_faults {
 public:
  void add(std::string_view name, const std::string& cause) { names_[cause].add(name); }

  void report(fault_list& faults, std::size_t line) {
    for (auto& [cause, names] : names_)
      faults.add(line,
                 fmt::format("{}: {}", printable(names.build().to_string().substr(0, 200)), cause));
    names_.clear();
  }

 private:
  std::map<std::string, nodeset_builder> names_;
};

class layout_reader {
 public:
  layout_reader(const layout_source& source, const layout_heading& heading, const entity_pool& pool)
      : source_{source},
        heading_{heading},
        pool_{pool},
        made_{heading.keys},
        faults_{source.file} {}

  result<layout> run() {
    fault_list reported_with_heading;
    read_statements(source_.text, reported_with_heading, [&](const statement& tokens) {
      if (const auto* names = token_named(tokens, "Entity"))
        read_entities(*names, tokens);
    });
    check_types();
    if (faults_.empty())
      link();
    if (!faults_.empty())
      return faults_.failure();
    const auto root = find_root();
    if (root)
      check_reach(*root);
    if (!faults_.empty())
      return faults_.failure();
    return derive(*root);
  }

 private:
  static constexpr std::uint16_t untyped = 0;

  std::optional<entity_id> find(std::string_view name) const {
    if (const auto id = made_.names.find(name))
      return id;
    const auto known = pool_(name);
    const auto found = known ? by_xname_.find(known->xname) : by_xname_.end();
    return found == by_xname_.end() ? std::nullopt : std::optional{found->second};
  }

  /// Its type is `untyped` unless the pool has one.
  result<entity_id> find_or_add(std::string_view name, std::size_t line) {
    if (const auto id = made_.names.find(name))
      return *id;
    const auto known = pool_(name);
    if (known && !known->xname.empty())
      if (const auto [place, is_new] = by_xname_.try_emplace(known->xname, made_.size()); !is_new)
        return place->second;
    if (!known && !is_plain_name(name))
      return fail("'{}' cannot name an entity", printable(name.substr(0, 80)));
    if (made_.size() == max_entities)
      return fail("a layout has at most {} entities", max_entities);
    if (made_.type_names.empty())
      made_.type_names.emplace_back();
    lines_.push_back(static_cast<std::uint32_t>(line));
    enclosing_.push_back(no_entity);
    return made_.add(known ? known->name : name, known ? known->type : "");
  }

  /// The layout's own spelling.
  result<std::string> allowed_type(const std::string& name) const {
    const auto& types = made_.keys->spec().types;
    for (const auto& type : types.empty() ? made_.type_names : types)
      if (!type.empty() && equal_ignoring_case(type, name))
        return type;
    if (!types.empty())
      return fail("unknown type {}; the layout has {}", printable(name), join(types, ", "));
    // The first name is the empty one.
    if (!is_plain_name(name) || made_.type_names.size() > max_types)
      return fail("'{}' cannot name a type, of which there are at most {}", printable(name),
                  max_types);
    return name;
  }

  result<> set_types(const token& given, const std::vector<entity_id>& ids) {
    auto names = items_for(given.text, ids.size());
    if (names && names->size() > ids.size())
      return fail("an entity has one type");
    if (!names)
      return pass(names);
    for (std::size_t first = 0; first < names->size(); ++first) {
      const auto type = allowed_type((*names)[first]);
      if (!type)
        return pass(type);
      auto& known = made_.type_names;
      const auto index = std::ranges::find(known, *type) - known.begin();
      if (index == std::ssize(known))
        known.push_back(*type);
      for (auto at = first; at < ids.size(); at += names->size()) {
        const auto id = ids[at];
        if (made_.types[id] == untyped || equal_ignoring_case(made_.type_of(id), *type)) {
          made_.types[id] = static_cast<std::uint16_t>(index);
          continue;
        }
        const auto pooled = pool_(made_.names[id]);
        alike_.add(made_.names[id],
                   fmt::format("the type is {} in {}, and cannot also be {}", made_.type_of(id),
                               pooled ? pooled->known_from : "an earlier line", *type));
      }
    }
    alike_.report(faults_, given.line);
    return {};
  }

  result<> set_values(const token& given, const std::vector<entity_id>& ids) {
    const auto key = made_.keys->require(given.key);
    if (!key)
      return pass(key);
    const auto values = values_for(given, (*made_.keys)[*key].type, ids.size());
    if (!values)
      return fail("{}: {}", given.key, values.error().message);
    if (const auto charged = texts_.charge(*values, ids.size()); !charged)
      return fail("{}: {}", given.key, charged.error().message);
    for (std::size_t index = 0; index < ids.size(); ++index)
      made_.columns[*key].put(ids[index], (*values)[index % values->size()]);
    return {};
  }

  void read_entities(const token& named, const statement& tokens) {
    const auto names = expand_sequence(named.text, max_entities);
    if (!names)
      return faults_.add(named.line, names.error().message);
    std::vector<entity_id> ids;
    for (const auto& name : *names) {
      const auto id = find_or_add(name, named.line);
      if (!id)
        return faults_.add(named.line, id.error().message);
      ids.push_back(*id);
    }
    for (const auto& given : tokens) {
      if (given.is("Enclosed")) {
        for (const auto id : ids)
          enclosing_[id] = static_cast<entity_id>(enclosures_.size());
        enclosures_.emplace_back(given, ids);
      } else if (given.is("Entity")) {
        if (&given != &named)
          faults_.add(given.line, "a line has one Entity=");
      } else if (const auto done =
                     given.is("Type") ? set_types(given, ids) : set_values(given, ids);
                 !done) {
        faults_.add(given.line, done.error().message);
        has_bad_type_ = has_bad_type_ || given.is("Type");
      }
    }
  }

  /// Checks the types of the entities from `first` on, which the file may not have given.
  void check_types(entity_id first = 0) {
    std::vector<std::optional<bool>> allowed(made_.type_names.size());
    for (auto id = first; id < made_.size() && !has_bad_type_; ++id) {
      auto& is_allowed = allowed[made_.types[id]];
      if (!is_allowed)
        is_allowed = allowed_type(made_.type_of(id)).has_value();
      if (made_.types[id] == untyped)
        alike_.add(made_.names[id], "a new entity needs a Type");
      else if (!*is_allowed)
        alike_.add(made_.names[id], "the layout does not allow the type " + made_.type_of(id));
      if (id + 1 == made_.size() || lines_[id + 1] != lines_[id])
        alike_.report(faults_, lines_[id]);
    }
  }

  bool encloses(entity_id outer, entity_id inner) const {
    for (std::size_t step = 0; step < max_depth && inner != no_entity && inner != outer; ++step)
      inner = made_.parents[inner];
    return inner == outer;
  }

  void adopt(entity_id parent, const std::string& name, std::size_t line) {
    auto child = find(name);
    if (!child && pool_(name))
      if (const auto added = find_or_add(name, line))
        child = *added;
    if (!child)
      alike_.add(name, "unknown child: no Entity= line, plan or other layout has that name");
    else if (made_.parents[*child] == parent)
      alike_.add(name, fmt::format("enclosed twice by {}", made_.names[parent]));
    else if (made_.parents[*child] != no_entity && encloses(*child, parent))
      alike_.add(name, fmt::format("a cycle: it encloses {}, and cannot be inside it too",
                                   made_.names[parent]));
    else if (made_.parents[*child] != no_entity)
      alike_.add(name,
                 fmt::format("{} would be a second parent, after {} (line {})", made_.names[parent],
                             made_.names[made_.parents[*child]], line_of_link(*child)));
    else
      made_.adopt(parent, *child);
  }

  std::size_t line_of_link(entity_id child) const {
    return enclosures_[enclosing_[made_.parents[child]]].given.line;
  }

  void link() {
    const auto declared = made_.size();
    for (std::size_t index = 0; index < enclosures_.size(); ++index) {
      const auto& [given, parents] = enclosures_[index];
      const auto items = items_for(given.text, parents.size());
      if (!items) {
        faults_.add(given.line, "Enclosed: " + items.error().message);
        continue;
      }
      const auto share = std::max<std::size_t>(items->size() / parents.size(), 1);
      for (std::size_t at = 0; at < parents.size() * share; ++at)
        if (enclosing_[parents[at / share]] == index)
          adopt(parents[at / share], (*items)[at % items->size()], given.line);
      alike_.report(faults_, given.line);
    }
    check_types(declared);
  }

  std::optional<entity_id> find_root() {
    const auto& named = heading_.root;
    const auto root = find(named.text);
    if (named.text.empty() || made_.size() == 0)
      faults_.add(0, made_.size() == 0 ? "there is no Entity= line" : "there is no Root= line");
    else if (!root)
      faults_.add(named.line,
                  fmt::format("the root {} has no Entity= line", printable(named.text)));
    return root;
  }

  void report_cycle(entity_id member) {
    constexpr std::size_t most_listed = 10;
    std::vector<std::string> names{std::string{made_.names[member]}};
    auto line = line_of_link(member);
    for (auto id = made_.parents[member]; id != member; id = made_.parents[id]) {
      line = std::max(line, line_of_link(id));
      if (names.size() <= most_listed)
        names.emplace_back(names.size() < most_listed ? made_.names[id] : "...");
    }
    faults_.add(line,
                fmt::format("a cycle: {} is inside {}", join(names, " is inside "), names[0]));
  }

  /// Follows the parents of each entity up to one that has been passed before.
  void check_reach(entity_id root) {
    std::vector<entity_id> passed_by(made_.size(), no_entity);
    for (entity_id start = 0; start < made_.size(); ++start) {
      auto id = start;
      for (; id != no_entity && passed_by[id] == no_entity; id = made_.parents[id])
        passed_by[id] = start;
      if (id != no_entity && passed_by[id] == start)
        report_cycle(id);
    }
    if (faults_.empty() && made_.parents[root] != no_entity)
      return faults_.add(line_of_link(root),
                         fmt::format("the root {} cannot be enclosed", made_.names[root]));
    for (entity_id id = 0; id < made_.size(); ++id) {
      if (id != root && made_.parents[id] == no_entity)
        alike_.add(made_.names[id], "not reachable from the root: nothing encloses it");
      if (id + 1 == made_.size() || lines_[id + 1] != lines_[id])
        alike_.report(faults_, lines_[id]);
    }
  }

  result<layout> derive(entity_id root) {
    auto whole = made_.finish(root);
    const auto& shape = whole.shape();
    if (shape.depth_of(shape.size() - 1) >= max_depth) {
      faults_.add(0, fmt::format("a layout has at most {} levels", max_depth));
    } else if (const auto overflow = whole.recompute()) {
      const auto& key = whole.keys()[overflow->key];
      const auto name = shape.names[overflow->entity];
      faults_.add(lines_[made_.names.find(name).value_or(0)],
                  fmt::format("{} of {} overflows a {}", key.name, name, name_of(key.type)));
    }
    if (!faults_.empty())
      return faults_.failure();
    return whole;
  }

  const layout_source& source_;
  const layout_heading& heading_;
  const entity_pool& pool_;
  sketch made_;
  fault_list faults_;
  alike_faults alike_;
  text_budget texts_;
  bool has_bad_type_ = false;
  std::unordered_map<std::string, entity_id> by_xname_;
  std::vector<enclosure> enclosures_;
  /// By entity: the line that names it first, and the last of the enclosures that it has.
  std::vector<std::uint32_t> lines_;
  std::vector<entity_id> enclosing_;
};

}  // namespace

result<layout> read_layout(const layout_source& source, const layout_heading& heading,
                           const entity_pool& pool) {
  return layout_reader{source, heading, pool}.run();
}

}  // namespace muster::layouts
