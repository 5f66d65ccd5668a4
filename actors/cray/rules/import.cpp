#include "actors/cray/rules/import.hpp"

#include <algorithm>

#include "actors/cray/rules/bss.hpp"
#include "actors/cray/rules/endpoints.hpp"
#include "actors/cray/rules/groups.hpp"
#include "actors/cray/rules/hardware_history.hpp"
#include "actors/cray/rules/interfaces.hpp"
#include "actors/cray/rules/locks.hpp"
#include "config/plan_file.hpp"
#include "config/sls_entries.hpp"
#include "messages/plan_rules.hpp"

namespace muster::cray {
namespace {

using enum dump_kind;

class importer {
 public:
  importer(transaction& change, const call& asked, const dumps& source, const std::string& s3_url)
      : change_{change}, asked_{asked}, source_{source}, s3_url_{s3_url} {}

  result<value> run() {
    for (const auto& [name, reason] : source_.unused)
      leave_out(name, "the file", reason);
    set_nids_aside();
    if (const auto read = read_plans(); !read)
      return pass(read);
    plan_all();
    if (const auto planned = edit_.commit(); !planned)
      return pass(planned);
    store_all();
    return value::object{{"imported", std::move(counts_)}, {"left_out", std::move(left_out_)}};
  }

 private:
  void leave_out(const std::string& source, std::string what, const std::string& reason) {
    left_out_.emplace_back(
        value::object{{"source", source}, {"what", std::move(what)}, {"reason", reason}});
  }

  static std::string name_in(const value& entry) {
    for (const auto* key : {"MACAddress", "ID", "label", "name", "hosts", "macs", "nids"})
      if (const auto& given = property(entry, key); !given.is_null())
        return printable((given.is_text() ? given.text() : to_json(given)).substr(0, 80));
    return "an entry";
  }

  /// `take(entry)` changes nothing if it fails.
  void each(dump_kind kind, const std::function<result<>(const dump_entry&)>& take) {
    std::size_t count = 0;
    if (const auto found = source_.entries.find(kind); found != source_.entries.end()) {
      for (const auto& entry : found->second) {
        const auto taken = take(entry);
        count += taken ? 1 : 0;
        if (!taken)
          leave_out(entry.source, fmt::format("{}: {}", name_of(kind), name_in(*entry.content)),
                    taken.error().message);
      }
    }
    counts_.set(name_of(kind), count);
  }

  /// HSM's nids count before those of the plan and of SLS, which must not stand in their way.
  plan without_restated_nids(plan whole) {
    for (auto& place : whole.locations)
      if (const auto found = restated_.find(place.xname); found != restated_.end() && place.nid)
        found->second = std::exchange(place.nid, std::nullopt);
    return whole;
  }

  void set_nids_aside() {
    if (const auto found = source_.entries.find(components); found != source_.entries.end())
      for (const auto& entry : found->second)
        if (form given{*entry.content}; nid_in(given))
          restated_.try_emplace(given.xname("ID"));
    if (!restated_.empty())
      edit_.replace(without_restated_nids(edit_.content()));
  }

  /// A node whose nid was left out keeps its former one, if that is still free.
  void give_nids_back() {
    for (const auto& one : components_)
      if (one.nid)
        restated_.erase(one.xname);
    for (const auto& [xname, nid] : restated_) {
      if (!nid || claim_nid(*nid, xname))
        continue;
      auto place = *edit_.find(xname);
      place.nid = nid;
      edit_.put(std::move(place));
    }
  }

  result<> read_plans() {
    std::size_t count = 0;
    for (const auto& [name, text] : source_.plans) {
      const auto file = read_plan(text, name, edit_.content(), plan_format::sls);
      if (!file)
        return pass(file);
      auto whole = merge(edit_.content(), without_restated_nids(file->content));
      if (!whole)
        return fail("{} does not fit the hub's plan: {}", name, whole.error().message);
      edit_.replace(std::move(*whole));
      count += file->content.locations.size() + file->content.cables.size() +
               file->content.networks.size();
      for (const auto& notice : file->notices) {
        const auto end = notice.find(": ", name.size());
        leave_out(notice.substr(0, end), "plan", notice.substr(end == notice.npos ? 0 : end + 2));
      }
    }
    counts_.set("plan", count);
    return {};
  }

  /// Gives `key` to `xname`, or tells who has it.
  template <class Key>
  static std::optional<std::string> rival_for(std::map<Key, std::string>& owners, const Key& key,
                                              const std::string& xname) {
    const auto& owner = owners.try_emplace(key, xname).first->second;
    return owner == xname ? std::nullopt : std::optional{owner};
  }

  /// Gives `nid` to `xname`, or tells why not. A name that spells a nid holds it too.
  std::optional<std::string> claim_nid(std::uint32_t nid, const std::string& xname) {
    for (const auto& name :
         {fmt::format("nid{:06}", nid), fmt::format("nid{}", nid), std::to_string(nid)})
      if (const auto named = names_.find(name); named != names_.end() && named->second != xname)
        return fmt::format("{} is called {}", named->second, name);
    const auto rival = rival_for(nids_, nid, xname);
    return rival ? std::optional{*rival + " has it"} : std::nullopt;
  }

  result<> read_component_entry(const dump_entry& entry, role_words& words) {
    auto one = read_posted(*entry.content, words);
    if (!one)
      return pass(one);
    if (const auto why = one->nid ? claim_nid(*one->nid, one->xname) : std::nullopt) {
      leave_out(entry.source, fmt::format("the nid {} of {}", *one->nid, one->xname), *why);
      one->nid.reset();
    }
    if (property(*entry.content, "Locked").boolean())
      locked_.push_back(one->xname);
    if (property(*entry.content, "ReservationDisabled").boolean())
      unreservable_.push_back(one->xname);
    components_.push_back(std::move(*one));
    return {};
  }

  result<> read_endpoint_entry(const dump_entry& entry) {
    auto one = read_endpoint(*entry.content);
    if (!one)
      return pass(one);
    const auto& mac = one->record.given["MACAddr"].text();
    if (const auto rival = rival_for(addresses_, origin_of(one->address).value_or(""), one->xname))
      return fail("{} has its address", *rival);
    if (const auto rival = mac.empty() ? std::nullopt : rival_for(addresses_, mac, one->xname))
      return fail("{} has its MAC", *rival);
    if (one->password.starts_with("vault://") || one->password.starts_with("<"))
      one->password.clear();
    one->is_copy = true;
    without_password_ += one->password.empty() ? 1 : 0;
    plan_endpoint(edit_, *one);
    endpoints_.push_back(std::move(*one));
    return {};
  }

  /// The system's own roles are taken as they are.
  cray_settings with_site_roles() const {
    auto config = asked_.hub.config;
    if (const auto found = source_.entries.find(components); found != source_.entries.end())
      for (const auto& entry : found->second)
        for (const auto& [key, words] :
             {std::pair{"Role", &config.roles}, {"SubRole", &config.subroles}})
          if (const auto& word = property(*entry.content, key).text();
              is_host_name(word) && std::ranges::count(*words, word) == 0)
            words->push_back(word);
    return config;
  }

  void plan_all() {
    for (const auto& place : edit_.content().locations) {
      if (place.nid)
        nids_.emplace(*place.nid, place.xname);
      names_.emplace(to_lower(place.name), place.xname);
      for (const auto& alias : place.aliases)
        names_.emplace(to_lower(alias), place.xname);
      addresses_.emplace(origin_of(address_of(place)).value_or(""), place.xname);
      addresses_.emplace(place.mac, place.xname);
    }
    const auto config = with_site_roles();
    role_words words{config, edit_.content()};
    each(components, [&](const auto& entry) { return read_component_entry(entry, words); });
    give_nids_back();
    plan_components(edit_, components_);
    each(endpoints, std::bind_front(&importer::read_endpoint_entry, this));
    if (without_password_ > 0)
      leave_out("endpoints", counted(without_password_, "password"),
                "HSM does not give them out; use `muster credentials set`");
    each(hardware, [&](const auto& entry) {
      auto item = read_item(*entry.content);
      return item ? (items_.push_back(std::move(*item)), result<>{}) : pass(item);
    });
    plan_items(edit_, items_);
    interface_planner planner{edit_};
    each(interfaces, [&](const auto& entry) -> result<> {
      auto one = read_interface(*entry.content);
      if (!one)
        return pass(one);
      if (!one->second.owner.empty())
        planner.follow(one->first, &one->second);
      interfaces_.insert_or_assign(one->first, std::move(one->second));
      return {};
    });
  }

  result<> store_group_entry(const dump_entry& entry, bool is_partition) {
    auto one = read_group(*entry.content, is_partition);
    if (!one)
      return pass(one);
    if (const auto known = change_.get<storage::group_terms>(one->name);
        known && known->is_partition != is_partition)
      return fail("a group and a partition cannot have one name");
    std::erase_if(one->members, [&](const std::string& xname) {
      const bool is_missing = !find_component(change_, xname);
      if (is_missing)
        leave_out(entry.source, fmt::format("{} in {}", xname, one->name),
                  "there is no such component");
      return is_missing;
    });
    return store_group(change_, *one);
  }

  result<> store_history(const dump_entry& entry) {
    form given{*entry.content};
    std::map<std::string, std::vector<history_entry>> found;
    for (const auto& item : given.list("History")) {
      form one{item};
      const auto time = one.time("Timestamp");
      found[one.xname("ID")].push_back(
          {short_text(one, "FRUID"), time.value_or(timestamp{}),
           one.take(word_among(history_events, one.text("EventType"), "event type"))});
      if (!time || one.text("FRUID").empty() || one.text("EventType").empty())
        return one.check() ? fail("an event needs a FRUID, a Timestamp and an EventType")
                           : one.check();
      if (!one.check())
        return one.check();
    }
    for (auto& [xname, entries] : found)
      std::ranges::move(entries, std::back_inserter(history_[xname]));
    return given.check();
  }

  /// HSM repeats Detected at every discovery, and only the changes are kept.
  void store_history_of(const std::string& xname, std::vector<history_entry> entries) {
    const auto was = change_.get<earlier_history>(xname).value_or(earlier_history{}).entries;
    entries.insert(entries.begin(), was.begin(), was.end());
    std::ranges::stable_sort(entries, {}, &history_entry::time);
    earlier_history is;
    for (auto& one : entries) {
      const auto* last = is.entries.empty() ? nullptr : &is.entries.back();
      const bool repeats = last != nullptr && last->fru_id == one.fru_id &&
                           (last->event == "Removed") == (one.event == "Removed");
      if (!repeats && std::ranges::count(is.entries, one) == 0)
        is.entries.push_back(std::move(one));
    }
    if (is.entries == was)
      return;
    change_.put(xname, is);
    value events;
    for (const auto& one : is.entries)
      events.push(
          value::object{{"time", to_string(one.time)}, {"event", one.event}, {"fru", one.fru_id}});
    const auto holder = storage::holder_of(xname);
    change_.emit("part.imported", xname, value::object{{"history", std::move(events)}},
                 {holder.empty() ? xname : holder});
  }

  void store_boot() {
    std::map<std::string, const location*> places;
    for (const auto& place : edit_.content().locations) {
      for (const auto& name :
           {place.xname, place.name, place.nid ? std::to_string(*place.nid) : ""})
        places.emplace(to_lower(name), &place);
      for (const auto& alias : place.aliases)
        places.emplace(to_lower(alias), &place);
    }
    const auto place_named = [&](std::string_view name) {
      const auto found = places.find(normalize_xname(name).value_or(to_lower(name)));
      return found == places.end() || name.empty() ? nullptr : found->second;
    };
    const auto owner_of = [&](const std::string& mac) {
      return interfaces_.contains(mac) ? interfaces_.at(mac).owner
                                       : owner_of_mac(change_.unchecked(), mac);
    };
    const boot_names names{asked_.hub.config, edit_.content(), place_named, owner_of};
    each(boot, [&](const dump_entry& entry) { return store_boot_entry(entry, names); });
  }

  result<> store_boot_entry(const dump_entry& entry, const boot_names& names) {
    auto request = *entry.content;
    // One name that is not known must not cost the others their entry.
    for (const auto* key : {"hosts", "macs", "nids"}) {
      value known;
      for (const auto& name : property(*entry.content, key).items()) {
        if (const auto one = targets_in(value::object{{key, name}}, names); one)
          known.push(name);
        else
          leave_out(entry.source, "boot: " + printable(to_json(name)), one.error().message);
      }
      request.set(key, std::move(known));
    }
    const auto targets = targets_in(request, names).value_or(boot_targets{});
    if (targets.empty())
      return fail("it is for no known host");
    for (const auto* key : {"kernel", "initrd"}) {
      const auto url = request[key].text();
      if (url.starts_with("s3://") && s3_url_.empty())
        return fail("{} is in S3; --s3 says where that is served over HTTP", printable(url));
      if (url.starts_with("s3://"))
        request.set(key, s3_url_ + (s3_url_.ends_with('/') ? "" : "/") + url.substr(5));
    }
    return store_parameters(change_, asked_, request, targets, boot_verb::replace);
  }

  void store_all() {
    for (const auto& one : components_)
      store_posted(change_, one);
    for (const auto& xname : locked_)
      lock_location(change_, asked_, *change_.get<location>(xname));
    for (const auto& xname : unreservable_) {
      const auto was = read_component(change_, xname);
      auto details = was.details();
      details.refuses_reservations = true;
      store_component(change_, xname, was, was.now(), std::move(details));
    }
    for (const auto& one : endpoints_)
      store_endpoint(change_, asked_, one);
    for (const auto& [mac, one] : interfaces_)
      store_interface(change_, mac, one);
    each(groups, [&](const auto& entry) { return store_group_entry(entry, false); });
    each(partitions, [&](const auto& entry) { return store_group_entry(entry, true); });
    each(history, std::bind_front(&importer::store_history, this));
    for (auto& [xname, entries] : history_)
      store_history_of(xname, std::move(entries));
    store_items(change_, asked_, items_);
    store_boot();
  }

  transaction& change_;
  const call& asked_;
  const dumps& source_;
  const std::string& s3_url_;
  plan_edit edit_{change_, asked_.hub};

  /// The components to which HSM gives a nid, with the one that they had before.
  std::map<std::string, std::optional<std::uint32_t>> restated_;
  std::map<std::uint32_t, std::string> nids_;
  std::map<std::string, std::string> names_;
  /// Origins and MACs.
  std::map<std::string, std::string> addresses_;
  std::vector<posted_component> components_;
  texts locked_;
  texts unreservable_;
  std::vector<posted_endpoint> endpoints_;
  std::size_t without_password_ = 0;
  std::vector<hardware_item> items_;
  std::map<std::string, interface_record> interfaces_;
  std::map<std::string, std::vector<history_entry>> history_;

  value counts_;
  value::array left_out_;
};

}  // namespace

result<value> import_dumps(transaction& change, const call& asked, const dumps& source,
                           const std::string& s3_url) {
  if (!s3_url.empty() && !s3_url.starts_with("http://") && !s3_url.starts_with("https://"))
    return fail("--s3 takes a URL that begins with http:// or https://, not '{}'",
                printable(s3_url));
  if (source.plans.empty() && source.entries.empty())
    return fail("there is nothing to import: no file is a dump with entries of SLS, HSM or BSS");
  return importer{change, asked, source, s3_url}.run();
}

}  // namespace muster::cray
