package main

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"regexp"
	"slices"
	"strings"
)

// dropTerms is the one mutator that is not gremlins', which changes only operators and so cannot take a rule away.
const dropTerms = "drop-terms"

// verdictName matches the names by which code gives a verdict or its reason.
var verdictName = regexp.MustCompile(`^(OK|Repaired|Rejected|Unchecked|unchecked|[rR]efuse(d|Fault)?|[rR]eason[A-Z]\w*)$`)

// A dropped term is a mutant with the source of its file.
type dropped struct {
	mutant
	source string
}

// droppedTerms returns a mutant for each term of each condition that decides a verdict.
func droppedTerms(source string) (mutants []dropped, err error) {
	files := token.NewFileSet()
	file, err := parser.ParseFile(files, "", source, parser.SkipObjectResolution)
	if err != nil {
		return nil, err
	}
	offset := func(p token.Pos) int { return files.Position(p).Offset }
	for _, declaration := range file.Decls {
		function, ok := declaration.(*ast.FuncDecl)
		if !ok {
			continue
		}
		for _, condition := range verdictConditions(function) {
			eachTerm(condition, token.LOR, func(term ast.Expr, neutral string) {
				from, to, at := offset(term.Pos()), offset(term.End()), files.Position(term.Pos())
				marked := source[offset(condition.Pos()):from] + "«" + source[from:to] + "»" + source[to:offset(condition.End())]
				name := fmt.Sprintf("%s in %s: %s", dropTerms, function.Name, strings.Join(strings.Fields(marked), " "))
				// The term stays in the text, so that its variables are still used.
				mutants = append(mutants, dropped{
					mutant{Type: dropTerms, Line: at.Line, Column: at.Column, name: name},
					fmt.Sprintf("%s(%s (%s))%s", source[:from], neutral, source[from:to], source[to:]),
				})
			})
		}
	}
	return mutants, nil
}

// verdictConditions returns the conditions of the `if` and `case` clauses that give a verdict.
func verdictConditions(function *ast.FuncDecl) (conditions []ast.Expr) {
	for node := range ast.Preorder(function) {
		switch node := node.(type) {
		case *ast.IfStmt:
			if slices.ContainsFunc(node.Body.List, givesVerdict) {
				conditions = append(conditions, node.Cond)
			}
		case *ast.SwitchStmt:
			for _, statement := range node.Body.List {
				if clause, ok := statement.(*ast.CaseClause); ok && node.Tag == nil && slices.ContainsFunc(clause.Body, givesVerdict) {
					conditions = append(conditions, clause.List...)
				}
			}
		}
	}
	return conditions
}

// givesVerdict leaves a statement with a block to the condition of that block.
func givesVerdict(statement ast.Stmt) bool {
	named := false
	for node := range ast.Preorder(statement) {
		switch node := node.(type) {
		case *ast.BlockStmt:
			return false
		case *ast.Ident:
			named = named || verdictName.MatchString(node.Name)
		}
	}
	return named
}

// eachTerm visits the operands of && and || with what makes each of no effect. A whole condition counts as an operand of ||.
func eachTerm(expression ast.Expr, parent token.Token, visit func(term ast.Expr, neutral string)) {
	binary, ok := ast.Unparen(expression).(*ast.BinaryExpr)
	if !ok || binary.Op != parent {
		visit(expression, map[token.Token]string{token.LOR: "false &&", token.LAND: "true ||"}[parent])
	}
	if ok && (binary.Op == token.LOR || binary.Op == token.LAND) {
		eachTerm(binary.X, binary.Op, visit)
		eachTerm(binary.Y, binary.Op, visit)
	}
}
