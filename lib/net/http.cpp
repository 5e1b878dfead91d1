#include "lib/net/http.hpp"

#include <fmt/format.h>
#include <openssl/evp.h>

#include <algorithm>
#include <boost/asio/ip/host_name.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http.hpp>
#include <charconv>

#include "lib/async/worker.hpp"
#include "lib/base/text.hpp"
#include "lib/net/client_limit.hpp"
#include "lib/net/deadline.hpp"
#include "lib/net/gzip.hpp"

namespace ibmedic::net {
namespace {

namespace http = boost::beast::http;
using Request = http::request<http::string_body>;

constexpr std::size_t kLargeReply = 1 << 20;
constexpr std::size_t kSmallestCompressed = 1 << 10;
constexpr auto kRequestLimit = 10s;
constexpr auto kReplyLimit = 30s;

struct Site {
  HttpAccess access;
  HttpRoutes routes;
  HttpQueries queries;
  ClientLimit clients{256};
  ClientLimit large_replies{8};  // which slow readers would keep in memory
  Worker compressor{1};
};

std::string percent_decoded(std::string_view text) {
  std::string plain;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const std::string_view digits = text.substr(at + 1, 2);
    unsigned char byte = 0;
    const char* const end = std::from_chars(digits.begin(), digits.end(), byte, 16).ptr;
    const bool escape = text[at] == '%' && end - digits.begin() == 2;
    plain += escape ? static_cast<char>(byte) : text[at];
    at += escape ? 2 : 0;
  }
  return plain;
}

std::string basic_password(std::string_view encoded) {
  std::string decoded(encoded.size() + 3, '\0');
  if (EVP_DecodeBlock(reinterpret_cast<unsigned char*>(decoded.data()),
                      reinterpret_cast<const unsigned char*>(encoded.data()),
                      static_cast<int>(encoded.size())) < 0) {
    return "";
  }
  decoded.resize(decoded.find('\0'));
  const std::size_t colon = decoded.find(':');
  return colon == std::string::npos ? "" : decoded.substr(colon + 1);
}

// Loopback also brings others' requests: through a proxy, or from a browser whose page has made
// its own name lead here.
bool is_for_this_host(const Request& request) {
  if (request.count(http::field::forwarded) + request.count(http::field::via) +
          request.count("X-Forwarded-For") + request.count("X-Real-IP") >
      0) {
    return false;
  }
  const std::string header(request[http::field::host]);
  const std::string host = header.starts_with('[') ? header.substr(1, header.find(']') - 1)
                                                   : header.substr(0, header.find(':'));
  boost::system::error_code is_name;
  const asio::ip::address address = asio::ip::make_address(host, is_name);
  if (!is_name) {
    return address.is_loopback() || address.is_unspecified();
  }
  const std::string own = asio::ip::host_name();
  return std::ranges::any_of(
      std::array<std::string, 4>{"", "localhost", own, own.substr(0, own.find('.'))},
      [&](const std::string& name) { return boost::beast::iequals(host, name); });
}

bool takes_gzip(const Request& request) {
  for (const auto& [coding, parameters] : http::ext_list(request[http::field::accept_encoding])) {
    if (boost::beast::iequals(coding, "gzip")) {
      // Its one parameter is a weight, of which 0 refuses it.
      return parameters.begin() == parameters.end() ||
             parameters.begin()->second.find_first_not_of("0.") != std::string_view::npos;
    }
  }
  return false;
}

Task<HttpReply> answer(const Site& site, const Request& request, bool from_loopback) {
  // With a token, not even that is trusted: nginx passes a request on with no trace of itself.
  const bool local = from_loopback && site.access.tokens.all().empty() && is_for_this_host(request);
  if (!local && !site.access.admits(std::string(request[http::field::authorization]))) {
    const std::string why =
        site.access.tokens.all().empty()
            ? "no token is configured, so only this host may read: set [http] token_file"
        : request.count(http::field::authorization) == 0
            ? "the token is missing: give that of [http] token_file as the password, with any user "
              "name"
            : "the token is wrong: it is not that of [http] token_file";
    if (std::string(request[http::field::accept]).starts_with("text/html")) {
      co_return HttpReply{401, "ibmedic: " + why + ". Reload the page to try again.\n",
                          "text/plain; charset=utf-8"};
    }
    co_return refusal(401, why);
  }
  if (request.method() != http::verb::get && request.method() != http::verb::head) {
    co_return refusal(405, "this interface is read-only");
  }
  const std::string target(request.target());
  const std::string_view wanted = split(target, '?').front();
  if (const auto route = site.queries.find(wanted); route != site.queries.end()) {
    co_return co_await route->second(
        parse_query(target.substr(std::min(wanted.size() + 1, target.size()))));
  }
  for (const std::string_view key : {wanted, wanted.substr(0, wanted.rfind('/') + 1)}) {
    if (const auto route = site.routes.find(key);
        route != site.routes.end() && (key != "/" || key == wanted)) {
      co_return route->second(percent_decoded(wanted.substr(key.size())));
    }
  }
  std::string known = "the paths are";
  for (const auto& [path, handler] : site.routes) {
    known += " " + path;
  }
  for (const auto& [path, handler] : site.queries) {
    known += " " + path;
  }
  co_return refusal(404, known);
}

// No value where the request is malformed or too long.
Task<std::optional<Request>> read_request(Tcp::socket& socket) {
  boost::beast::flat_buffer buffer;
  http::request_parser<http::string_body> parser;
  parser.header_limit(8 << 10);
  parser.body_limit(8 << 10);
  try {
    co_await within(socket, Clock::now() + kRequestLimit,
                    http::async_read(socket, buffer, parser, asio::use_awaitable));
  } catch (const NetError&) {
    co_return std::nullopt;
  }
  co_return parser.release();
}

Task<> serve_one(Site& site, Tcp::socket socket) {
  const std::string address = remote_address(socket);
  const ClientLimit::Place place(site.clients, address, socket);
  const std::optional<Request> request = co_await read_request(socket);
  HttpReply reply = refusal(400, "a request is HTTP, of at most 8 KiB");
  if (request) {
    reply = co_await answer(site, *request, address.empty());
  }
  std::optional<ClientLimit::Place> room;
  if (reply.body.size() > kLargeReply) {
    room.emplace(site.large_replies, address, socket);
  }

  http::response<http::string_body> response;
  if (request && reply.body.size() >= kSmallestCompressed && takes_gzip(*request)) {
    const auto text = std::make_shared<const std::string>(std::move(reply.body));
    reply.body = co_await site.compressor.run("gzip", [text] { return gzip(*text); }, kReplyLimit);
    response.set(http::field::content_encoding, "gzip");
  }
  response.result(reply.status);
  response.keep_alive(false);
  response.set(http::field::content_type, reply.content_type);
  response.set(http::field::cache_control, "no-store");
  response.set("X-Content-Type-Options", "nosniff");
  if (reply.status == 401) {
    // A browser prompts for Basic, again and again, and shows the reason for any other scheme.
    const bool may_prompt = request && !site.access.tokens.all().empty() &&
                            request->count(http::field::authorization) == 0;
    response.set(http::field::www_authenticate,
                 may_prompt ? "Basic realm=\"ibmedic\"" : "Bearer realm=\"ibmedic\"");
  } else if (reply.status == 405) {
    response.set(http::field::allow, "GET, HEAD");
  }
  response.content_length(reply.body.size());
  if (!request || request->method() != http::verb::head) {
    response.body() = std::move(reply.body);
  }
  co_await within(socket, Clock::now() + kReplyLimit,
                  http::async_write(socket, response, asio::use_awaitable));
}

}  // namespace

HttpQuery parse_query(std::string text) {
  std::ranges::replace(text, '+', ' ');
  HttpQuery query;
  for (const std::string_view pair : split(text, '&')) {
    if (const std::size_t equals = pair.find('='); equals != std::string_view::npos) {
      query[percent_decoded(pair.substr(0, equals))] = percent_decoded(pair.substr(equals + 1));
    }
  }
  return query;
}

HttpReply refusal(unsigned status, std::string_view why) {
  return {status, fmt::format("{{\"error\": \"{}\"}}\n", why)};
}

bool HttpAccess::admits(std::string_view authorization) const {
  const std::string scheme(split(authorization, ' ').front());
  const std::string_view credentials = trim(authorization.substr(scheme.size()));
  return open || (boost::beast::iequals(scheme, "Bearer") && tokens.accepts(credentials)) ||
         (boost::beast::iequals(scheme, "Basic") && tokens.accepts(basic_password(credentials)));
}

void serve_http(const Executor& executor, std::uint16_t port, HttpAccess access, HttpRoutes routes,
                HttpQueries queries) {
  const auto site =
      std::make_shared<Site>(Site{std::move(access), std::move(routes), std::move(queries)});
  spawn(executor,
        accept_clients(listen_on(executor, site->access.address, port),
                       [site](Tcp::socket socket) { return serve_one(*site, std::move(socket)); }));
}

}  // namespace ibmedic::net
