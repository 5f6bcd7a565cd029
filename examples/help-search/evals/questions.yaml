- {id: refund-window, input: "How long do I have to get a refund?", vars: {articles: [refunds]}}
- {id: return-label, input: "Where do I get a return label?", vars: {articles: [returns]}}
- {id: free-shipping, input: "When is shipping free?", vars: {articles: [shipping]}}
- {id: other-country, input: "Do you deliver to another country?", vars: {articles: [abroad]}}
- {id: sleeping-bag, input: "How do I wash my sleeping bag?", vars: {articles: [cleaning]}}
- {id: voucher, input: "How long is a gift voucher valid?", vars: {articles: [payment]}}

# Each of these needs two articles.
- {id: return-and-refund, input: "How do I return an item and get a refund?", vars: {articles: [returns, refunds]}}
- {id: torn-tent, input: "Can you repair a torn tent under warranty?", vars: {articles: [repairs, warranty]}}
- {id: shipping-abroad, input: "Is shipping free if it is sent abroad?", vars: {articles: [shipping, abroad]}}
- {id: voucher-refund, input: "Can I get a refund as a gift voucher?", vars: {articles: [refunds, payment]}}
