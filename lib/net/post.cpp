#include "lib/net/post.hpp"

#include <fmt/format.h>
#include <openssl/evp.h>

#include <boost/asio/ssl.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http.hpp>

#include "lib/net/deadline.hpp"
#include "lib/net/dial.hpp"

namespace ibmedic::net {
namespace {

namespace http = boost::beast::http;

std::string base64(const std::string& text) {
  std::string encoded((4 * text.size() / 3) + 4, '\0');
  encoded.resize(EVP_EncodeBlock(reinterpret_cast<unsigned char*>(encoded.data()),
                                 reinterpret_cast<const unsigned char*>(text.data()),
                                 static_cast<int>(text.size())));
  return encoded;
}

template <typename Stream>
Task<> exchange(Stream& stream, Post post) {
  http::request<http::string_body> request(http::verb::post, post.url.path, 11,
                                           std::move(post.json));
  request.set(http::field::host, post.url.authority());
  request.set(http::field::content_type, "application/json");
  if (!post.credentials.empty()) {
    request.set(http::field::authorization, "Basic " + base64(post.credentials));
  }
  request.prepare_payload();
  co_await http::async_write(stream, request, asio::use_awaitable);
  boost::beast::flat_buffer buffer;
  http::response_parser<http::string_body> answer;
  co_await http::async_read_header(stream, buffer, answer, asio::use_awaitable);
  if (answer.get().result_int() / 100 != 2) {
    throw NetError(fmt::format("the answer is HTTP {}", answer.get().result_int()));
  }
}

}  // namespace

Task<> post(Worker resolver, Post request, Instant deadline) {
  const Url url = request.url;
  Tcp::socket socket = co_await dial_tcp(resolver, url.host, url.port, deadline);
  if (!url.tls) {
    co_return co_await within(socket, deadline, exchange(socket, std::move(request)));
  }
  asio::ssl::context context(asio::ssl::context::tls_client);
  context.set_default_verify_paths();
  asio::ssl::stream<Tcp::socket&> stream(socket, context);
  stream.set_verify_mode(asio::ssl::verify_peer);
  stream.set_verify_callback(asio::ssl::host_name_verification(url.host));
  SSL_set_tlsext_host_name(stream.native_handle(), url.host.c_str());
  co_await within(socket, deadline,
                  stream.async_handshake(asio::ssl::stream_base::client, asio::use_awaitable));
  co_await within(socket, deadline, exchange(stream, std::move(request)));
}

}  // namespace ibmedic::net
